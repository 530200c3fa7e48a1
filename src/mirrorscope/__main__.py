from mirrorscope.cli.main import main

main()
