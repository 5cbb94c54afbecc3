from pathlib import Path

import pytest

from stead_sdk import CallFailed
from stead_sdk.testing import Harness

FOLDER = Path(__file__).parents[1]
SEARCH = "https://geocoding-api.open-meteo.com/v1/search"
FORECAST = "https://api.open-meteo.com/v1/forecast"

PLACES = [
    {"name": "Paris", "admin1": "Île-de-France", "country": "France", "country_code": "FR"}
    | {"latitude": 48.85, "longitude": 2.35},
    {"name": "Paris", "admin1": "Texas", "country": "United States", "country_code": "US"}
    | {"latitude": 33.66, "longitude": -95.56},
]
COLUMNS = {
    "time": ("iso8601", ["2026-03-01", "2026-03-02"]),
    "weather_code": ("wmo code", [63, None]),
    "temperature_2m_min": ("°C", [-1.5, 2.0]),
    "temperature_2m_max": ("°C", [8.1, 9.0]),
    "precipitation_sum": ("mm", [4.2, 0.0]),
    "precipitation_probability_max": ("%", [90, None]),
    "wind_speed_10m_max": ("km/h", [22.0, 9.4]),
}
ANSWER = {
    "daily_units": {name: unit for name, (unit, _) in COLUMNS.items()},
    "daily": {name: values for name, (_, values) in COLUMNS.items()},
}


@pytest.fixture
def plugin():
    with Harness.load(FOLDER) as plugin:
        plugin.network.reply(f"{SEARCH}?name=Paris", json={"results": PLACES})
        plugin.network.reply(f"{SEARCH}?name=Nowhere", json={})
        plugin.network.reply(FORECAST, json=ANSWER)
        yield plugin


def test_it_gives_each_day_and_says_which_place_it_took(plugin):
    found = plugin.call_sync("forecast", {"place": "Paris", "days": 2})
    assert found["place"] == "Paris, Île-de-France, France"
    assert found["other_matches"] == ["Paris, Texas, United States"]
    assert found["days"][0] == {
        "date": "2026-03-01",
        "sky": "rain",
        "low": -1.5,
        "high": 8.1,
        "precipitation": 4.2,
        "precipitation_chance": 90,
        "wind": 22.0,
    }
    assert (found["days"][1]["sky"], found["units"]["high"]) == ("unknown", "°C")
    asked = plugin.network.requests[-1].query
    assert (asked["forecast_days"], asked["timezone"]) == ("2", "auto")
    assert {"time", *asked["daily"].split(",")} == COLUMNS.keys()


@pytest.mark.parametrize(
    ("place", "latitude"),
    [
        ("Paris, texas", "33.66"),
        ("Paris,US", "33.66"),
        ("Paris, Texas, United States", "33.66"),
        (" Paris, ile de france", "48.85"),
    ],
)
def test_a_region_or_a_country_picks_among_namesakes(plugin, place, latitude):
    plugin.call_sync("forecast", {"place": place})
    assert plugin.network.requests[-1].query["latitude"] == latitude


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "Name a town"),
        ({"place": "Nowhere"}, "No place is called 'Nowhere'"),
        ({"place": "Paris, Spain"}, "Choose from: Paris, Île-de-France"),
        ({"place": "Paris", "days": 17}, "less than or equal to 16"),
    ],
)
def test_it_says_what_is_wrong_with_a_request(plugin, arguments, words):
    with pytest.raises(CallFailed, match=words):
        plugin.call_sync("forecast", arguments)


def test_settings_choose_the_town_the_units_and_the_server():
    settings = {"home": "Paris, US", "imperial": True, "forecast_url": "http://nas.local:8080/"}
    with Harness.load(FOLDER, settings=settings) as plugin:
        plugin.network.reply(SEARCH, json={"results": PLACES})
        plugin.network.reply("http://nas.local:8080/v1/forecast", json=ANSWER)
        assert plugin.call_sync("forecast")["place"] == "Paris, Texas, United States"
        assert plugin.network.requests[-1].query["temperature_unit"] == "fahrenheit"


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ({"status": 429, "json": {"error": True, "reason": "Slow down"}}, "429: Slow down"),
        ({"body": "<html>Sign in to the Wi-Fi</html>"}, "not an answer of Open-Meteo's"),
    ],
)
def test_a_bad_answer_is_reported(reply, words):
    with Harness.load(FOLDER) as plugin:
        plugin.network.reply(SEARCH, **reply)
        with pytest.raises(CallFailed, match=words):
            plugin.call_sync("forecast", {"place": "Paris"})
