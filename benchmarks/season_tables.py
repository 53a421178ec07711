"""A season's tables as a breeder would bring them, for the scripts that time imports."""

import math
from datetime import datetime, time, timedelta

WEATHER_STEP_MIN = 15
RATING_ROUNDS = 3


def weather_csv(days):
    """Calm and dry, but for a squall on one afternoon in fifteen."""
    lines = ["Date time,Air temp (degC),RH (%),Wind speed (km/h),Rain (mm)"]
    for number, day in enumerate(days):
        for minute in range(0, 24 * 60, WEATHER_STEP_MIN):
            at = datetime.combine(day, time()) + timedelta(minutes=minute)
            warmth = math.sin((minute / 60 - 9) * math.pi / 12) + math.sin(number) / 3
            squall = "45,2" if number % 15 == 7 and at.hour == 16 else "5,0"
            lines.append(f"{at},{25 + 7 * warmth:.1f},{60 - 22 * warmth:.0f},{squall}")
    return "\n".join(lines)


def ratings_csv(plots, days, trait):
    """Every plot, at midday on each of the last few days."""
    rows = (
        f"{plot},{1 + number % 3},{day} 13:00,walker"
        for day in days[-RATING_ROUNDS:]
        for number, plot in enumerate(plots)
    )
    return "\n".join([f"plot,{trait},timestamp,person", *rows])
