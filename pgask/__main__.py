from pgask.cli import main

main()
