from widemargin.cli.entry import run

if __name__ == "__main__":  # A process that is spawned may import this again.
    run()
