"""Kinds of value of which a rule picks one: package managers, weekdays, currencies and the like."""

from dataclasses import dataclass

from rules_app.language.words import fold, stem, vocabulary


@dataclass(frozen=True)
class Kind:
    name: str
    # Stems that only name the kind or its purpose, as "install" and "dependencies" do for npm.
    topic: frozenset[str]
    # A team has one at a time, so "Use npm" also rules out "Use pnpm in the frontend".
    convention: bool
    # A value of this kind can also say where a rule applies, as in "Enable logging in staging".
    place: bool


@dataclass(frozen=True)
class Value:
    kind: Kind
    # The first of the value's spellings, which stands for them all.
    name: str


# Each entry is "name and topic words: values". Bars part the values, and spaces the spellings of one.
_CONVENTIONS = """
    node-packages package manager management install dependencies scripts commands node js javascript:
        npm | pnpm | yarn | bun;
    python-packages package manager management install dependencies environments python:
        pip pip3 | uv | poetry | pipenv | conda | pdm | hatch;
    python-tests test testing framework runner unit python: pytest | unittest | nose;
    node-tests test testing framework runner unit: jest | vitest | mocha | jasmine | ava;
    browser-tests test testing browser e2e end-to-end: playwright | cypress | selenium | puppeteer;
    python-formatter format formatter formatting code python: black | ruff | yapf | autopep8;
    python-linter lint linter linting code python: ruff | flake8 | pylint;
    node-formatter format formatter formatting code: prettier | biome | dprint;
    node-linter lint linter linting code: eslint | biome | oxlint | tslint;
    type-checker type types check checker checking: mypy | pyright | pyre;
    bundler bundle bundling build: webpack | vite | rollup | esbuild | parcel;
    java-build build tool: maven mvn | gradle | ant | bazel;
    ui-framework ui frontend components: react | vue | angular | svelte;
    web-framework web api backend: django | flask | fastapi;
    http-client http requests calls client: requests | httpx | aiohttp | urllib;
    node-http http requests calls client: axios | fetch;
    database db: postgresql postgres | mysql | mariadb | sqlite | mongodb mongo | oracle;
    containers container: docker | podman;
    modules module imports syntax: esm | commonjs cjs;
    indentation indent indenting code: tabs tab tabulatoren tabulations
        | spaces space leerzeichen espaces espacios;
    naming name names case convention:
        camelcase | snake_case snakecase | pascalcase | kebab-case | screaming_snake_case upper_snake_case;
    protocol: http | https;
    line-endings line endings: lf | crlf;
    encoding encode: utf-8 utf8 | utf-16 | ascii | latin-1 iso-8859-1 | windows-1252;
    time-zone time times zone timezone timestamps:
        utc gmt | cet cest | eet | bst | est edt | cst | mst | pst pdt | ist | jst | aest;
    temperature temperatures degrees: celsius | fahrenheit;
    units system: metric kilometres kilometers km kilograms kg | imperial miles;
    currency:
        eur euro euros € 欧元 евро | usd dollar dollars $ 美元 | gbp pounds sterling £ | jpy yen 日元
        | chf francs | cny rmb yuan | inr rupees | cad | aud | sek | nok | dkk | pln | brl | mxn;
    language:
        english englisch anglais inglés inglês inglese английском 英语 英文 英語 انگلیسی
        | german deutsch allemand alemán alemão tedesco немецком 德语 德文 آلمانی
        | french französisch français francés francese французском 法语 法文
        | spanish spanisch espagnol español espanhol испанском | italian italienisch italien italiano
        | portuguese português | dutch nederlands | polish | swedish | turkish | ukrainian | korean | hindi
        | russian russisch русском | arabic | persian farsi فارسی | japanese 日本語 日语 日文
        | chinese mandarin 中文 中国語;
    licence license: mit | apache | gpl | agpl | bsd | mpl;
    history git strategy: rebase --rebase | merge --merge --no-ff | squash --squash | --ff-only;
    reset: --soft | --mixed | --hard
"""
_OTHERS = """
    weekday day weekly week:
        monday mondays montag montags lundi lunes segunda-feira lunedì
            понедельник понедельникам 周一 星期一 月曜日
        | tuesday tuesdays dienstag dienstags mardi martes terça-feira вторник вторникам 周二 星期二 火曜日
        | wednesday wednesdays mittwoch mittwochs mercredi miércoles quarta-feira
            среду средам 周三 星期三 水曜日
        | thursday thursdays donnerstag donnerstags jeudi jueves quinta-feira
            четверг четвергам 周四 星期四 木曜日
        | friday fridays freitag freitags vendredi viernes sexta-feira пятницу пятницам 周五 星期五 金曜日
        | saturday saturdays samstag samstags samedi sábado субботу субботам 周六 星期六 土曜日
        | sunday sundays sonntag sonntags dimanche domingo воскресенье воскресеньям 周日 星期日 日曜日;
    month:
        january januar janvier enero | february februar février febrero | march märz mars marzo
        | april avril abril | may mayo | june juni juin junio | july juli juillet julio | august août agosto
        | september septembre septiembre | october oktober octobre octubre | november novembre noviembre
        | december dezember décembre diciembre;
    frequency: hourly hour | daily day nightly täglich | weekly week wöchentlich | monthly month monatlich
        | quarterly quarter | yearly annually year jährlich;
    daytime: morning mornings | afternoon afternoons | evening evenings;
    colour color: red | green | blue | yellow | orange | purple | pink | black | white | grey gray;
    switch: true enabled | false disabled;
    level log logging: debug | info | warning warn | error;
    priority: low | medium | high;
    channel: email e-mail | phone telephone | sms | slack | fax;
    stream: stdout | stderr;
    numerals: digits numerals | words;
    department team: billing | finance | legal | marketing | sales | support | engineering | hr | security;
    order person name: first | second | third | last;
    tense mood: imperative | past | present;
    exports export: named | default;
    method: get | post | put | patch;
    cabin class: economy | business;
    format file: json | yaml yml | toml | xml | csv | xlsx excel | pdf | docx | markdown md | html | rst;
    image format: png | jpeg jpg | webp | svg
"""
_PLACES = """
    environment server cluster database account:
        staging | production prod produktion | development dev | sandbox | qa;
    branch: main | master | develop dev | trunk;
    programming language code:
        python | javascript js | typescript ts | go golang | rust | java | kotlin | ruby | php | c | c++ | c#
        | swift | bash | powershell;
    cloud: aws | gcp | azure
"""
# These values name a time, wherever they stand in a sentence.
TIMES = frozenset({"weekday", "month", "frequency", "daytime"})


def _table() -> dict[str, list[Value]]:
    table: dict[str, list[Value]] = {}
    for entries in (_CONVENTIONS, _OTHERS, _PLACES):
        for entry in fold(entries).split(";"):
            topic, values = entry.split(":")
            stems = frozenset(map(stem, topic.split()))
            kind = Kind(topic.split()[0], stems, convention=entries is _CONVENTIONS, place=entries is _PLACES)
            for spellings in map(str.split, values.split("|")):
                for spelling in spellings:
                    table.setdefault(spelling, []).append(Value(kind, spellings[0]))
    return table


_VALUES = _table()
# Also everyday words, here or in French and German. They are values only when written with a capital.
_CAPITALISED = vocabulary("may march go c est ist mit polish react excel swift get post put patch")


def values_of(written: str) -> list[Value]:
    """What a word can stand for: "black" is a colour and a formatter."""
    word = fold(written)
    return [] if word in _CAPITALISED and written.islower() else _VALUES.get(word, [])
