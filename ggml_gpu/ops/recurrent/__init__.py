"""The ops of recurrent models."""

from ggml_gpu.ops.recurrent.attention import gated_delta_net, gated_linear_attn, rwkv_wkv6, rwkv_wkv7
from ggml_gpu.ops.recurrent.mamba import ssm_conv, ssm_scan

__all__ = ["gated_delta_net", "gated_linear_attn", "rwkv_wkv6", "rwkv_wkv7", "ssm_conv", "ssm_scan"]
