"""The only importer of wgpu: adapters, the arithmetic probe, buffers, pipelines and submission."""
