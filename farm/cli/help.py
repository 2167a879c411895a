"""How `--help` reads: the commands in groups, examples, and options without their Python types."""

from typing import TYPE_CHECKING, Any

import typer
from typer.core import TyperCommand, TyperGroup

GROUPS = {
    "Measure": ("submit", "run", "model", "tune", "peers"),
    "Follow and find runs": ("runs", "show", "watch", "cancel", "resume", "delete"),
    "Compare": ("compare", "ab", "bisect", "history", "baseline"),
    "Share results": ("report", "repro", "export", "import"),
    "Write kernels and cases": ("new", "ops", "shader", "cases"),
    "Look at machines": ("adapters", "doctor", "runtimes"),
    "Run a farm": ("serve", "join", "token", "invite", "guests", "schedule", "metrics", "deploy", "backup", "restore"),
}

# By the words that follow `farm`.
EXAMPLES = {
    "": ("farm submit --suite smoke", "farm compare latest~1 latest", "farm report latest -o report.html"),
    "submit": ("farm submit --suite smoke", "farm submit --op MatMul --adapter nvidia --title 'new driver'"),
    "run": ("farm run --case 'rank3_*'", "farm run --kernels Softplus --watch"),
    "model": ("farm model model.onnx --dim batch=1",),
    "tune": ("farm tune --op MatMul --export winners.json",),
    "peers": ("farm peers --op Softmax --peer torch",),
    "runs": ("farm runs --limit 10 --tag branch=main",),
    "show": ("farm show latest --op Slice", "farm show latest~1 --adapter llvmpipe --full"),
    "watch": ("farm watch latest",),
    "cancel": ("farm cancel latest",),
    "resume": ("farm resume latest",),
    "delete": ("farm delete latest~2 --yes",),
    "compare": (
        "farm compare latest~1 latest",
        "farm compare latest --base runtime=wgpu --new runtime=dawn",
        "farm compare latest --by driver",
    ),
    "ab": ("farm ab old/kernels new/kernels --suite smoke", "farm ab main:kernels kernels --markdown"),
    "bisect": ("farm bisect v1.0 main --kernels kernels --op MatMul",),
    "history": ("farm history --op Slice", "farm history --case rank3_sequence_window --last 20"),
    "baseline": ("farm baseline accept latest", "farm baseline list"),
    "baseline accept": ("farm baseline accept latest --note 'new driver'",),
    "report": ("farm report latest -o report.html",),
    "repro": ("farm repro latest --case rank3_sequence_window -o bug.zip",),
    "export": ("farm export latest -o run.json.gz", "farm export latest -o results.csv"),
    "import": ("farm import run.json.gz",),
    "new": ("farm new LogSoftmax", "farm new Softplus --shader softplus.wgsl"),
    "ops": ("farm ops --op Gelu",),
    "shader": ("farm shader --case rank3_sequence_window --step 1",),
    "cases": ("farm cases check my-cases --strict", "farm cases from-model model.onnx --dim batch=1"),
    "adapters": ("farm adapters --runtime dawn",),
    "doctor": ("farm doctor --runtime chromium",),
    "runtimes": ("farm runtimes", "farm runtimes install dawn"),
    "serve": ("farm serve --listen 10.0.0.1 --tls",),
    "join": ("farm join 10.0.0.1 --token-file token --label rack=7",),
    "token": ("farm token --read-only",),
    "invite": ("farm invite --expires 2h --max-guests 1",),
    "guests": ("farm guests list",),
    "schedule": ("farm schedule add nightly --cron '0 2 * * *' --suite all", "farm schedule show nightly"),
    "schedule add": ("farm schedule add nightly --cron '0 2 * * *' --suite all --on-new-driver",),
    "metrics": ("farm metrics --history --days 30",),
    "deploy": ("farm deploy my-farm",),
    "backup": ("farm backup farm-backup.sqlite",),
    "restore": ("farm restore farm-backup.sqlite",),
}

if TYPE_CHECKING:
    _Base = TyperCommand
else:
    _Base = object


class _PlainHelp(_Base):
    """Typer's contexts, formatters and parameters have no public types."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = [_label(each) for each in self.params if each.param_type_name == "argument"]
        return ["[OPTIONS]", *arguments]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for kind in ("argument", "option"):
            if shown := [each for each in self.get_params(ctx) if each.param_type_name == kind]:
                with formatter.section(f"{kind.capitalize()}s"):
                    formatter.write_dl([(_label(each), _explanation(each)) for each in shown])

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        if examples := EXAMPLES.get(" ".join(ctx.command_path.split()[1:])):
            with formatter.section("Examples"):
                formatter.write("".join(f"  {example}\n" for example in examples))
        super().format_epilog(ctx, formatter)


class _Command(_PlainHelp, TyperCommand):
    pass


class _Group(_PlainHelp, TyperGroup):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", "[COMMAND]" if self.invoke_without_command else "COMMAND"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups = {"Commands": tuple(self.commands)} if ctx.parent else GROUPS
        longest = max(map(len, self.commands))
        for title, names in groups.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(longest), _summary(self.commands[name])) for name in names])
        super().format_options(ctx, formatter)


def use_plain_help(app: typer.Typer) -> None:
    """For the app and all that has been added to it."""
    app.info.cls = _Group
    for command in app.registered_commands:
        command.cls = _Command
    for group in app.registered_groups:
        if group.typer_instance:
            use_plain_help(group.typer_instance)


def _summary(command: Any) -> str:
    return str(command.help).partition("\n")[0]


def _label(parameter: Any) -> str:
    value = parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "argument":
        return str(value if parameter.required or value.startswith("[") else f"[{value}]")
    flags = ", ".join(sorted(parameter.opts, key=len))
    return flags if parameter.is_flag else f"{flags} {value}"


def _explanation(parameter: Any) -> str:
    sentences = [parameter.help]
    if default := parameter.default:
        sentences.append(f"Default: {default:g}." if isinstance(default, float) else f"Default: {default}.")
    if parameter.envvar:
        sentences.append(f"Or set {parameter.envvar}.")
    return " ".join(filter(None, sentences))
