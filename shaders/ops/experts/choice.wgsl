// For mul_mat_id: `ids` names the expert of each batch of a product, and `a` has the experts from
// `params.first_expert` on. A batch whose expert is not there is left to another dispatch.
// An id of `params.no_expert` or more gives zeros.
{{ binding("ids") }}
{{ binding("all_ids") if "all_ids" in types else "" }}

fn expert_of(batch: vec2u) -> u32 {
    return ids[address(params.ids, vec4u(0u, 0u, batch)) / 4u];
}

fn matrix_of(batch: vec2u) -> vec2u {
    return vec2u(min(expert_of(batch) - params.first_expert, params.a_experts - 1u), 0u);
}

fn is_chosen(batch: vec2u) -> bool {
    let expert = expert_of(batch);
    var chosen = expert - params.first_expert < params.a_experts || expert >= params.no_expert;
{% if "all_ids" in types %}
    // This dispatch keeps the CPU's order for experts that get from `least` to `most` rows.
    var rows = 0u;
    for (var token = 0u; token < params.all_ids.ne.y; token++) {
        for (var used = 0u; used < params.all_ids.ne.x; used++) {
            rows += u32(all_ids[address(params.all_ids, vec4u(used, token, 0u, 0u)) / 4u] == expert);
        }
    }
    chosen &= rows >= params.least && rows <= params.most;
{% endif %}
    return chosen;
}
