from widemargin.cli.main import app

app(prog_name="widemargin")
