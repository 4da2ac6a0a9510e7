"""The only importer of wgpu: adapters, the arithmetic probe, buffers, pipelines and submission.

wgpu's classes are imported from `wgpu._classes`, the only place where mypy can see them.
"""
