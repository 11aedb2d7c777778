from pacegate.cli import app

app(prog_name="pacegate")
