"""Questions about invented landmarks, each with three wordings of one answer. The same number gives the same texts.

Every sentence names its landmark, and landmarks do not repeat, so no cache of texts can help.
"""

import random
from typing import NamedTuple

SAMPLES = 3


def _words(text):
    return text.split()


_FIRST_NAMES = _words("""Ada Amir Anna Bruno Carmen Clara Daniel Elena Emil Farah Felix Grace Hana Henry Ines Ivan James
    Julia Kenji Laura Leo Maria Martin Nadia Omar Paul Priya Rosa Samuel Sofia Thomas Vera Victor Walter Yusuf Zoe""")
_SURNAMES = _words("""Abbott Alvarez Baker Becker Bennett Brooks Carter Chen Clarke Cohen Costa Dalton Dawson Dubois
    Ellis Evans Fischer Fleming Foster Garcia Gibson Graham Hansen Harper Hayes Holt Hughes Ito Jensen Keller Khan
    Lambert Larsen Lowell Marsh Mercer Meyer Moreau Morgan Murphy Nolan Novak Okafor Palmer Parker Patel Quinn Reed
    Romano Russell Santos Shaw Silva Sutton Tanaka Turner Vaughan Walsh Weber Young""")
_SITES = _words("""Avenue Bay Beach Bridge Brook Canal Castle Cliff Common Court Creek Cross Dock Falls Field Forest
    Garden Gate Green Grove Harbour Heath Hill Island Lake Lane Meadow Memorial Mill Orchard Park Point Quay Ridge River
    Road Square Street Valley Wharf""")
_BUILDINGS = _words("""Academy Aquarium Archive Arena Auditorium Cathedral Chapel Cinema Clinic College Conservatory
    Exchange Gallery Hall Hospital Hotel Institute Library Market Museum Observatory Palace Pavilion Planetarium School
    Stadium Station Studio Theatre Tower""")
_LANDMARKS = len(_SURNAMES) * len(_SITES) * len(_BUILDINGS)
_STRIDE = 30_011
"""Coprime with the number of landmarks, so stepping by it visits each once."""
_TOWNS = _words("""Adelaide Antwerp Bergen Bologna Boston Bristol Calgary Cork Denver Dresden Geneva Glasgow Krakow
    Lisbon Lyon Nairobi Osaka Porto Seville Tampere Toronto Utrecht Valencia Wellington""")
_MATERIALS = _words("brick concrete granite limestone marble sandstone steel timber")
_MONTHS = _words("January February March April May June July August September October November December")
_CAUSES = (
    ("a fire destroyed its roof", "fire damage to the roof", "the roof burned down"),
    ("the river flooded its ground floor", "flooding on the ground floor", "its lowest floor was under water"),
    ("it ran out of money", "a lack of funds", "the owners could no longer pay the bills"),
    ("too few people visited", "low visitor numbers", "attendance had fallen sharply"),
    ("its foundations were unsafe", "unstable foundations", "engineers found that the foundations were failing"),
    ("the staff went on strike", "a staff strike", "its employees walked out"),
)
_SIGHTS = (
    ("its glass dome", "a dome made of glass"),
    ("its spiral staircase", "a winding flight of stairs"),
    ("its painted ceiling", "the paintings on its ceiling"),
    ("its rooftop garden", "the garden on its roof"),
    ("its enormous clock", "a very large clock"),
    ("its mosaic floors", "the mosaics that cover its floors"),
)
_FEATURES = ("a restaurant", "a car park", "a gift shop", "a lift", "a cloakroom", "a terrace")

_FACTS = {
    "Who designed {it}?": (
        "{It} was designed by {person}.",
        "{person} designed {it}.",
        "The architect of {it} was {person}.",
        "The design of {it} is the work of the architect {person}.",
        "It was {person} who drew up the plans for {it}.",
    ),
    "When did {it} open?": (
        "{It} opened in {year}.",
        "{It} first opened its doors to the public in {year}.",
        "The opening of {it} took place in {month} {year}.",
        "In {month} {year}, {it} welcomed its first visitors.",
        "{It} was inaugurated in {year}.",
    ),
    "Where is {it}?": (
        "{It} is in {town}.",
        "{It} is located in the city of {town}.",
        "You can find {it} in {town}.",
        "{town} is home to {it}.",
        "{It} stands near the centre of {town}.",
    ),
    "How many rooms does {it} have?": (
        "{It} has {count} rooms.",
        "There are {count} rooms in {it}.",
        "{It} contains a total of {count} rooms.",
        "In all, {count} rooms make up {it}.",
        "The number of rooms in {it} is {count}.",
    ),
    "How tall is {it}?": (
        "{It} is {height} metres tall.",
        "{It} has a height of {height} metres.",
        "At its highest point, {it} reaches {height} metres.",
        "From the ground to the roof, {it} measures {height} metres.",
        "{It} rises {height} metres above the street.",
    ),
    "What is {it} built of?": (
        "{It} is built of {material}.",
        "{It} is made mainly of {material}.",
        "The main material used in {it} is {material}.",
        "The builders of {it} worked mostly in {material}.",
        "{It} was constructed largely from {material}.",
    ),
    "What is {it} known for?": (
        "{It} is known for {sight[0]}.",
        "{It} is famous for {sight[1]}.",
        "The best-known feature of {it} is {sight[0]}.",
        "Most people come to {it} to see {sight[1]}.",
        "{It} owes its fame to {sight[0]}.",
    ),
    "Who runs {it}?": (
        "{It} is run by {director}.",
        "{director} is the director of {it}.",
        "The person in charge of {it} is {director}.",
        "{director} currently manages {it}.",
        "Today {it} is led by its director, {director}.",
    ),
    "Why did {it} close for a year?": (
        "{It} closed for a year because {cause[0]}.",
        "{It} was shut for a year owing to {cause[1]}.",
        "The reason for the year-long closure of {it} was {cause[1]}.",
        "After {cause[2]}, {it} had to close for a year.",
        "{It} spent a year closed because {cause[2]}.",
    ),
}
_YES_OR_NO = {
    "Does {it} have {feature}?": (
        "Yes, {it} has {feature}.",
        "Yes, there is {feature} at {it}.",
        "It does: visitors to {it} can use {feature}.",
        "{It} does have {feature}.",
        "Yes, {feature} is available at {it}.",
    ),
    "Is {it} open in {month}?": (
        "No, {it} is closed in {month}.",
        "No, {it} is not open in {month}.",
        "{It} does not open during {month}.",
        "No, you cannot visit {it} in {month}.",
        "Unfortunately, {it} stays shut throughout {month}.",
    ),
}
_QUESTIONS = list((_FACTS | _YES_OR_NO).items())


class Item(NamedTuple):
    question: str
    samples: list[str]


def short(number):
    draw = random.Random(number)
    question, frames = draw.choice(_QUESTIONS)
    facts = _landmark(number, draw)
    return Item(question.format_map(facts), [frame.format_map(facts) for frame in draw.sample(frames, SAMPLES)])


def long(number, paragraphs=2):
    """A paragraph has about 100 words on one landmark. No sentence stands twice, in one sample or in two."""
    draw = random.Random(number)
    samples = [[] for _ in range(SAMPLES)]
    for position in range(paragraphs):
        facts = _landmark(number * paragraphs + position, draw)
        by_sample = zip(*(draw.sample(frames, SAMPLES) for frames in _FACTS.values()), strict=True)
        for sample, frames in zip(samples, by_sample, strict=True):
            sample.append(" ".join(frames).format_map(facts))
    return Item(f"Tell me about the buildings on tour {number}.", ["\n\n".join(sample) for sample in samples])


def person(draw):
    return f"{draw.choice(_FIRST_NAMES)} {draw.choice(_SURNAMES)}"


def _landmark(number, draw):
    rest, surname = divmod(number * _STRIDE % _LANDMARKS, len(_SURNAMES))
    building, site = divmod(rest, len(_SITES))
    name = f"{_SURNAMES[surname]} {_SITES[site]} {_BUILDINGS[building]}"
    return {
        "it": f"the {name}",
        "It": f"The {name}",
        "person": person(draw),
        "director": person(draw),
        "year": draw.randrange(1750, 2020),
        "month": draw.choice(_MONTHS),
        "town": draw.choice(_TOWNS),
        "count": draw.randrange(12, 400),
        "height": draw.randrange(15, 90),
        "material": draw.choice(_MATERIALS),
        "sight": draw.choice(_SIGHTS),
        "cause": draw.choice(_CAUSES),
        "feature": draw.choice(_FEATURES),
    }
