from harness import Cli, Sandbox
from harness.names import ROOT
from manual import picture, references

with Sandbox.start() as sandbox:
    cli = Cli(sandbox.directory)
    for name, text in references.pages(cli).items():
        (ROOT / "docs" / name).write_text(text)
    (ROOT / "docs" / "plan.svg").write_text(picture.draw(picture.plan(sandbox.aws, cli)))
