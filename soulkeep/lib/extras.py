from importlib.util import find_spec

from soulkeep.lib.errors import Unavailable


def require_extra(name: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise Unavailable(
            f"The server was installed without its extra `{name}`. Add it with "
            f"`make run EXTRAS={name}`, or `pip install '.[{name}]'`."
        )
