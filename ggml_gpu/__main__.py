from ggml_gpu.cli.app import main

main()
