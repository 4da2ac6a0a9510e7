from ggml_gpu.cli import main

main()
