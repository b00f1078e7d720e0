"""Names of units, scales and months, in the languages that values are read in."""

from typing import NamedTuple


class Unit(NamedTuple):
    dimension: str
    factor: float
    offset: float = 0.0


def _spellings(names: str) -> list[str]:
    """`metre|s` stands for `metre` and `metres`; `_` for a space."""
    stems = (name.replace("_", " ").split("|") for name in names.split())
    return [stem + ending for stem, *endings in stems for ending in ("", *endings)]


_UNITS: dict[str, dict[float, str]] = {
    "length": {
        1e-9: "nm nanometer|s nanometre|s",
        1e-3: "mm millimeter|s|n millimetre|s milímetro|s millimètre|s 毫米 ミリメートル",
        1e-2: "cm centimeter|s centimetre|s zentimeter|n centímetro|s centimètre|s 厘米 センチ|メートル",
        1: "m meter|s|n metre|s mètre|s metro|s 米 メートル",
        1e3: "km kilometer|s|n kilometre|s kilomètre|s kilómetro|s quilômetro|s quilómetro|s 公里 千米 キロメートル",
        0.0254: "inch|es",
        0.3048: "ft foot feet",
        0.9144: "yd yard|s",
        1609.344: "mi mile|s meile|n milla|s 英里",
    },
    "area": {1: "m² m2 square_meter|s square_metre|s", 1e6: "km² km2 square_kilometer|s square_kilometre|s"},
    "mass": {
        1e-6: "mcg µg μg microgram|s",
        1e-3: "mg milligram|s|m miligramo|s miligrama|s milligramme|s 毫克 ミリグラム",
        1: "g gram|s|m gramo|s grama|s gramme|s 克 グラム",
        1e3: "kg kilo|s kilogram|s|m kilogramo|s quilo|s quilograma|s 公斤 千克 キログラム",
        1e6: "tonne|s|n tonelada|s 吨",
        28.3495: "oz ounce|s",
        453.592: "lb|s pound|s",
    },
    "volume": {
        1e-3: "ml milliliter|s millilitre|s mililitro|s 毫升",
        1: "l liter|s litre|s litro|s 升 リットル",
        3.78541: "gal gallon|s",
        0.005: "tsp teaspoon|s",
        0.015: "tbsp tablespoon|s",
        0.24: "cup|s",
    },
    "duration": {
        1e-3: "ms millisecond|s",
        1: "s sec|s second|s sekunde|n segundo|s seconde|s 秒",
        60: "min|s minute|s|n minuto|s 分钟 分間",
        3600: "h hr|s hour|s stunde|n hora|s heure|s 小时 時間",
        86_400: "day|s business_day|s working_day|s werktag|e|en tag|e|en día|s dia|s jour|s 天 日間",
        604_800: "week|s woche|n semana|s semaine|s 周 週間",
        2_629_800: "month|s monat|e|en mes|es mês mois 个月 ヶ月 か月 カ月",
        31_557_600: "year|s jahr|e|en año|s ano|s ans 岁 歳 年間",
    },
    "speed": {1: "m/s", 1e3: "km/s", 1 / 3.6: "km/h kph", 0.44704: "mph miles_per_hour"},
    "bytes": {1: "byte|s", 1e3: "kb kilobyte|s", 1e6: "mb megabyte|s", 1e9: "gb gigabyte|s", 1e12: "tb terabyte|s"},
    "bits": {1: "bit|s", 1e3: "kbit kbps", 1e6: "mbit mbps megabit|s", 1e9: "gbit gbps gigabit|s"},
    "ratio": {0.01: "% percent per_cent prozent por_ciento por_cento pour_cent"},
    "dollars": {1: "$ usd dollar|s dólar|es 美元", 0.01: "cent|s"},
    "euros": {1: "€ eur euro|s 欧元"},
    "sterling": {1: "£ gbp"},
    "yen": {1: "yen 円"},
}

UNITS = {
    spelling: Unit(dimension, factor)
    for dimension, by_factor in _UNITS.items()
    for factor, names in by_factor.items()
    for spelling in _spellings(names)
}
UNITS |= dict.fromkeys(
    _spellings("°c ºc degrees_celsius degrees_c grad_celsius grados_celsius 摄氏度"), Unit("heat", 1, 273.15)
)
UNITS |= dict.fromkeys(_spellings("°f ºf degrees_fahrenheit degrees_f"), Unit("heat", 5 / 9, 255.372))
UNITS |= dict.fromkeys(_spellings("kelvin"), Unit("heat", 1))

SCALES = {"dozen": 12, "k": 1e3, "mio": 1e6, "mn": 1e6, "bn": 1e9, "mrd": 1e9, "trillion": 1e12}
SCALES |= {"千": 1e3, "万": 1e4, "亿": 1e8, "億": 1e8, "万亿": 1e12}

MONTHS = {
    name: number
    for number, names in enumerate(
        [
            "january jan januar enero janvier janeiro",
            "february feb februar febrero février fevereiro",
            "march mar märz marzo mars março",
            "april apr abril avril",
            "may mai mayo maio",
            "june jun juni junio juin junho",
            "july jul juli julio juillet julho",
            "august aug agosto août",
            "september sep sept septiembre septembre setembro",
            "october oct oktober octubre octobre outubro",
            "november nov noviembre novembre novembro",
            "december dec dezember diciembre décembre dezembro",
        ],
        start=1,
    )
    for name in names.split()
}
