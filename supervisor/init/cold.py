"""The first process of a cold Linux sandbox, whose launcher has made every namespace and mount."""

from . import channel, lifetime, linux, program


def main() -> None:
    linux.start_clean()
    lifetime.Init(linux.Linux(channel.receive_fields(channel.IN))).serve()
    program.execute(program.receive_job())
