"""`stead cron`."""


def test_next_gives_iso_times_in_the_zone_named_or_the_machines(stead, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    words = "cron", "next", "0 9 * * 1-5", "--after", "2026-10-23T09:00", "--count", "1"
    assert stead(*words, "--tz", "Europe/Berlin", "--json").json == ["2026-10-26T09:00:00+01:00"]
    assert stead(*words).out == "2026-10-26T09:00:00+09:00  Mon  Asia/Tokyo\n"
    monkeypatch.setenv("TZ", "XYZ-1:23")
    assert "no IANA name" in stead(*words).err


def test_a_bad_expression_is_bad_usage(inline):
    ended = inline("cron", "next", "61 * * * *", "--tz", "UTC", "--json")
    assert (ended.code, ended.json["error"]["code"]) == (2, "invalid_cron")
