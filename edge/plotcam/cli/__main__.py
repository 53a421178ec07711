from plotcam.cli.main import main

main()
