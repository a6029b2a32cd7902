"""Actions that are planned and carried out in one go, on a runtime that a test holds."""

from freshdex.operations import plans
from freshdex.operations.runs import start_run
from freshdex.operations.upkeep import forgetting, releasing


def prune(runtime, **days):
    plan = plans.preview(runtime, lambda tx: forgetting.plan_pruning(tx, tx.now, **days))
    forgetting.prune(runtime, plan)


def release(runtime, name):
    plan = plans.preview(runtime, lambda tx: releasing.plan(tx, name))
    releasing.carry_out(runtime, start_run(runtime), plan)
