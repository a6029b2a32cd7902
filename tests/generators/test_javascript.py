"""The values that are read from JavaScript without running it."""

import random

import pytest

from freshdex.generators.javascript.evaluation import Evaluator
from freshdex.generators.javascript.globs import matching
from freshdex.generators.javascript.values import UNKNOWN, member
from tests.generators.docusaurus_project import PROJECT

OTHERS = {
    "site/names.json": '["a", "b"]',
    "site/old.js": "module.exports = {name: 'a'}; module.exports.more = 'b'",
    "site/new.ts": "export const name: string = 'a'; export {more as last} from './old'",
    "site/loop.js": "module.exports = require('./config')",
}


def exported(source, assume=None):
    evaluator = Evaluator((OTHERS | {"site/config.ts": source}).get, assume)
    return member(evaluator.module("site/config.ts"), "default")


@pytest.mark.parametrize(
    "source",
    [
        "export default ['a', \"b\",] /* c */ as const",
        "module.exports = <string[]>['\\x61', `\\u{62}`]",
        "const a = 'a', {b = 'b'} = {}; export default [`${a}`, '' + b]",
        "const list = ['a']; list.push('b'); export {list as default}",
        "const o = {...{x: 'z'}, ['x']: 'a'}; o.y = 'b'; export default [o.x, o?.['y']]",
        "export default ['a', false && 'x', null, ...['b']].filter(Boolean)",
        "export default make('a'); function make(x, y = 'b') { return [x, y] }",
        "export default ['A', 'B'].map((x) => x.toLowerCase())",
        "const l = []; for (const x of ['a', 'b']) l.push(x); export default l",
        "export default process.env.NODE_ENV === 'production' ? ['a', 'b'] : []",
        "import {defineConfig} from 'x'; export default withMermaid(defineConfig(['a', 'b']))",
        "import names from './names.json' with {type: 'json'}; export default names",
        "const {name, more} = require('./old'); module.exports = [name, more]",
        "import * as all from './new.js'; export default [all.name, all.last]",
        "export default JSON.parse(fs.readFileSync(new URL('names.json', import.meta.url)))",
        "export default require(path.join(__dirname, 'names.json'))",
    ],
)
def test_a_plain_value_is_read_however_it_is_written(source):
    assert exported(source) == ["a", "b"]


@pytest.mark.parametrize(
    "expression",
    [
        "process.env.BASE",
        "`/${process.env.BASE}/`",
        "process.env.CI ? 'a' : 'b'",
        "require('package').base",
        "require('./loop')",
        "new Date().getFullYear()",
        "{base: 'a', ...other}.base",
        "(function again() { return again() })()",
        "(() => { switch (x) { case 1: return 'a' } return 'b' })()",
        "'aaa'.replace(/(a+)+b/, '')",
    ],
)
def test_what_only_a_run_could_tell_is_unknown(expression):
    assert exported(f"export default {expression}") is UNKNOWN


@pytest.mark.parametrize(
    "statement",
    [
        "x = process.env.CI ? 'set' : 'unset'",
        "x = process.env.STAGE !== 'live' ? 'unset' : 'set'",
        "x = process.env.CI === undefined ? 'unset' : 'set'",
        "if (!process.env.CI) x = 'unset'; else { x = 'set' }",
        "switch (process.env.STAGE) { case 'live': return 'set'; default: x = 'unset' }",
    ],
)
def test_a_condition_on_the_environment_is_taken_either_way(statement):
    source = f"export default (() => {{ let x; {statement}; return x }})()"
    assert (exported(source, assume=False), exported(source, assume=True)) == ("unset", "set")


@pytest.mark.parametrize("doubled", ["x + x", "[...x, ...x]", "x.concat(x).map(() => x.concat(x))"])
def test_a_value_that_doubles_again_and_again_is_given_up(doubled):
    start = "'a'" if "+" in doubled else "['a']"
    value = exported(f"let x = {start};" + f"x = {doubled};" * 60 + "export default x")
    assert value is UNKNOWN or UNKNOWN in value


def test_a_damaged_config_has_a_value_or_is_unknown():
    chance, source = random.Random(0), PROJECT["docusaurus.config.ts"]
    for _ in range(300):
        at = chance.randrange(len(source))
        damage = chance.choice(["", "...", "(", "[", "`", "await ", "=>", "/*"])
        value = exported(source[:at] + damage + source[at + chance.randrange(9) :], assume=False)
        assert value is UNKNOWN or value is None or isinstance(value, dict | list | str | bool)


def test_globs_match_folders_alternatives_and_negations():
    paths = ["a.md", "api/b.mdx", "api/old/c.md", "notes/d.md"]
    assert matching(paths, ["./api", "*.{md,txt}", "!**/old/**"]) == {"a.md", "api/b.mdx"}
