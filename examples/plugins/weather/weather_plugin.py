"""Daily weather forecasts for any town, from Open-Meteo."""

import unicodedata
from typing import Annotated, Any
from urllib.parse import urlencode, urlsplit

from pydantic import Field

from stead_sdk import Host, Plugin, ToolError, tool

Json = dict[str, Any]

MEASURES = {
    "low": "temperature_2m_min",
    "high": "temperature_2m_max",
    "precipitation": "precipitation_sum",
    "precipitation_chance": "precipitation_probability_max",
    "wind": "wind_speed_10m_max",
}
IMPERIAL = {
    "temperature_unit": "fahrenheit",
    "wind_speed_unit": "mph",
    "precipitation_unit": "inch",
}
SKIES = {
    "clear": (0,),
    "mainly clear": (1,),
    "partly cloudy": (2,),
    "overcast": (3,),
    "fog": (45, 48),
    "drizzle": (51, 53, 55),
    "freezing drizzle": (56, 57),
    "light rain": (61,),
    "rain": (63,),
    "heavy rain": (65,),
    "freezing rain": (66, 67),
    "light snow": (71, 77),
    "snow": (73,),
    "heavy snow": (75,),
    "rain showers": (80, 81),
    "violent rain showers": (82,),
    "snow showers": (85, 86),
    "thunderstorm": (95,),
    "thunderstorm with hail": (96, 99),
}
"""What the WMO's weather codes mean."""


class WeatherPlugin(Plugin):
    name = "weather"

    def setup(self, host: Host) -> None:
        # A read still sends the town's name away, so it says where to.
        servers = [host.settings["geocoding_url"], host.settings["forecast_url"]]

        @tool(effect="read", outbound=servers)
        async def forecast(
            place: Annotated[str, Field(max_length=200)] = "",
            days: Annotated[int, Field(ge=1, le=16)] = 3,
        ) -> Json:
            """Get the daily weather forecast, from today on.

            Args:
                place: A town, as in "Paris" or "Paris, Texas". The default is the user's own.
            """
            best, *others = await find_places(host, place.strip() or host.settings["home"])
            return {
                "place": label(best),
                "other_matches": [label(each) for each in others[:4]],
                **await read_forecast(host, best, days),
                "source": "Open-Meteo.com",
            }

        host.add_tool(forecast)


async def find_places(host: Host, place: str) -> list[Json]:
    """The server searches names alone, so what follows a comma is matched here."""
    name, *regions = (part.strip() for part in place.split(","))
    if not name:
        raise ToolError("Name a town: the plugin's `home` setting has none.")
    answer = await get(host, "geocoding_url", "/v1/search", {"name": name, "count": 100})
    if not (found := answer.get("results", [])):
        raise ToolError(f"No place is called {name!r}.")
    wanted = {folded(each) for each in regions if each}
    fields = "country", "country_code", "admin1", "admin2"
    if inside := [p for p in found if wanted <= {folded(p.get(key, "")) for key in fields}]:
        return inside
    choices = "; ".join(dict.fromkeys(map(label, found[:10])))
    raise ToolError(f"No {name} is in {', '.join(regions)}. Choose from: {choices}.")


async def read_forecast(host: Host, place: Json, days: int) -> Json:
    query = {
        "latitude": place["latitude"],
        "longitude": place["longitude"],
        "daily": ",".join(["weather_code", *MEASURES.values()]),
        "forecast_days": days,
        "timezone": "auto",
        **(IMPERIAL if host.settings["imperial"] else {}),
    }
    answer = await get(host, "forecast_url", "/v1/forecast", query)
    daily = answer["daily"]
    return {
        "units": {ours: answer["daily_units"][theirs] for ours, theirs in MEASURES.items()},
        "days": [
            {"date": day, "sky": sky(daily["weather_code"][index])}
            | {ours: daily[theirs][index] for ours, theirs in MEASURES.items()}
            for index, day in enumerate(daily["time"])
        ],
    }


async def get(host: Host, server: str, path: str, query: Json) -> Json:
    url = f"{host.settings[server].rstrip('/')}{path}?{urlencode(query)}"
    response = await host.fetch(url)
    try:
        answer = response.parse_json()
    except ValueError:
        answer = None
    if response.ok and isinstance(answer, dict):
        return answer
    reason = answer.get("reason") if isinstance(answer, dict) else None
    cause = reason or "that is not an answer of Open-Meteo's"
    raise ToolError(f"{urlsplit(url).netloc} answered {response.status}: {cause}")


def sky(code: int | None) -> str:
    return next((words for words, codes in SKIES.items() if code in codes), "unknown")


def label(place: Json) -> str:
    parts = (place.get(key) for key in ("name", "admin1", "country"))
    return ", ".join(dict.fromkeys(filter(None, parts)))


def folded(text: str) -> str:
    """Without case and accents, so that `ile-de-france` matches."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(each for each in letters if each.isalnum())
