"""`python -m tests.bench.speed.filling RUNS` fills the empty database that the environment names."""

import os
import sys

import django


def main(runs):
    from runs_app.failures.signs import SIGNS
    from tests.bench.speed import workspace
    from thrice.core.accounts import services as accounts
    from thrice.core.derived import full_text
    from thrice.core.roles import COMMAND_LINE
    from thrice.management.base import migrate

    migrate()
    accounts.first_admin(COMMAND_LINE)
    workspace.fill(runs, lambda progress: print(progress, file=sys.stderr))
    full_text.catch_up_all()
    SIGNS.catch_up()


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "thrice.settings"
    django.setup()
    main(int(sys.argv[1]))
