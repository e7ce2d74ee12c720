-- The app's `2026-12-20 12:00:00`, or ISO 8601, as a UTC timestamp cut to the second.
-- Null if it is neither. A plain cast would ignore the offset, and take `epoch` or `24:00`.
create macro offset_minutes(zone) as
coalesce(try_cast(zone[1] || '1' as integer), 0) * (
    60 * coalesce(try_cast(zone[2:3] as integer), 0)
    + coalesce(try_cast(ltrim(zone[4:], ':') as integer), 0)
);

-- Null outside the years 1 to 9999. A macro is planned once for each use of its argument, so this
-- has one.
create macro within_calendar(moment) as
try_strptime(cast(moment as text), '%Y-%m-%d %H:%M:%S');

create macro instant(spelling) as
case
    when spelling < '0001' then null
    when regexp_full_match(spelling, '\d{4}-\d\d-\d\d( ([01]\d|2[0-3]):\d\d:\d\d)?')
        then try_cast(spelling as timestamp)
    when
        regexp_full_match(
            spelling,
            '\d{4}-\d\d-\d\d[T ]([01]\d|2[0-3]):\d\d(:\d\d([.,]\d+)?)?'
            || '( ?(Z|[+-]([01]\d|2[0-3])(:?[0-5]\d)?))?'
        )
        then within_calendar(
            try_cast(regexp_extract(spelling, '^.{10}.\d\d:\d\d(:\d\d)?') as timestamp)
            - to_minutes(offset_minutes(regexp_extract(spelling[11:], '[+-][\d:]+$')))
        )
end;

-- The first epoch second at which a window of `days` no longer holds `moment`.
create macro leaves_window(moment, days) as
cast(epoch(moment) as bigint) + days * 86400 + 1;

-- The first epoch second at which a visit counts as recent. One that is dated a day or more ahead
-- comes from a wrong clock, or from a later day than the one asked about.
create macro enters_windows(moment) as
cast(epoch(moment) as bigint) - 86400 + 1;

create macro is_ahead(moment, as_of) as
enters_windows(moment) > epoch(as_of);

-- What a staging query puts in its `bad_row` column to leave a row out and report it.
create macro reject(source_table, row_key, reason) as
struct_pack(source_table := source_table, row_key := cast(row_key as text)[:200], reason := reason);

-- Hides DuckDB's `age` of one argument, which reads the real clock.
create macro age(as_of, moment) as
system.main.age(as_of, moment);
