/* Turns the stamps of a log into one clock that runs on over midnight. */

#include "logs/training.h"

enum { DAY = 24 * 60 * 60, YEAR = 365 };

static long two_digits(const char *at)
{
	return (unsigned)(at[0] - '0') < 10 && (unsigned)(at[1] - '0') < 10
	               ? (at[0] - '0') * 10L + at[1] - '0'
	               : UNSEEN;
}

/* Reads the day of the year from absl's "1230 " or ISO's "12-30 " before the hour, or returns
 * UNSEEN. */
static long day_before(const char *text, size_t hour)
{
	static const short starts[] = { 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334 };
	long day = hour >= 6 ? two_digits(text + hour - 3) : UNSEEN;
	long month = day > 0 ? two_digits(text + hour - (text[hour - 4] == '-' ? 6 : 5)) : UNSEEN;

	return month >= 1 && month <= 12 ? starts[month - 1] + day : UNSEEN;
}

static double fraction_at(const char *at)
{
	long hundredths = *at == '.' || *at == ',' ? (at[1] ? two_digits(at + 1) : UNSEEN) : UNSEEN;

	if (hundredths == UNSEEN)
		return 0;
	return (double)hundredths / 100 +
	       ((unsigned)(at[3] - '0') < 10 ? (at[3] - '0') / 1000.0 : 0);
}

bool clock_take(struct clock *clock, const char *text, const struct line *line)
{
	if (!line->time)
		return false;

	long seconds = line_time(text, line), day = day_before(text, line->time - 2U);

	/* Without dates, a time that falls by more than half a day is of the next day. */
	if (day != UNSEEN && clock->day != UNSEEN)
		clock->days += day == clock->day
		                       ? 0
		                       : (day - clock->day + YEAR + YEAR / 2) % YEAR - YEAR / 2;
	else
		clock->days += seconds + DAY / 2 < clock->seconds;
	clock->now = (double)(clock->days * DAY + seconds) +
	             fraction_at(text + line->time + strlen(":00:00"));
	clock->first = clock->first < clock->now ? clock->first : clock->now;
	clock->last = clock->last > clock->now ? clock->last : clock->now;
	clock->seconds = seconds;
	clock->day = day;
	return true;
}
