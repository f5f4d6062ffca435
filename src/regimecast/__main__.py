from regimecast.cli import main

main()
