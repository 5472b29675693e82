#include "common/result/schema.h"

namespace sepia::result {

const char* views_sql() {
    return R"(
CREATE VIEW summary AS
SELECT analysis, command, backend, state, host, cpu_model,
       datetime(start_realtime_ns / 1000000000, 'unixepoch') AS started_utc,
       elapsed_ns / 1e9 AS elapsed_seconds, (user_ns + system_ns) / 1e9 AS cpu_seconds,
       (SELECT coalesce(sum(row_count), 0) FROM chunks WHERE kind = 'samples') AS samples,
       lost_samples, exit_status
FROM run;

CREATE VIEW hotspots AS
SELECT e.name AS event, e.core_type, CASE WHEN e.measures_cpu_time THEN 'ns' ELSE e.unit END AS unit,
       f.name AS function, f.full_name, m.name AS module, nullif(s.path, '') AS source_file,
       t.self_samples, t.self_weight, t.total_weight
FROM function_totals t JOIN events e ON e.id = t.event JOIN functions f ON f.id = t.function
     JOIN modules m ON m.id = f.module JOIN files s ON s.id = f.file
ORDER BY t.event, t.self_weight DESC;

CREATE VIEW by_module AS
SELECT e.name AS event, e.core_type, CASE WHEN e.measures_cpu_time THEN 'ns' ELSE e.unit END AS unit,
       m.name AS module, m.path, nullif(m.build_id, '') AS build_id,
       sum(t.self_samples) AS samples, sum(t.self_weight) AS weight
FROM function_totals t JOIN events e ON e.id = t.event JOIN functions f ON f.id = t.function
     JOIN modules m ON m.id = f.module
GROUP BY t.event, m.id ORDER BY t.event, weight DESC;

CREATE VIEW by_thread AS
SELECT e.name AS event, e.core_type, CASE WHEN e.measures_cpu_time THEN 'ns' ELSE e.unit END AS unit,
       p.pid, p.name AS process, h.tid, h.name AS thread, t.samples, t.weight
FROM thread_totals t JOIN events e ON e.id = t.event JOIN threads h ON h.id = t.thread
     JOIN processes p ON p.id = h.process
ORDER BY t.event, t.weight DESC;

CREATE VIEW event_counts AS
SELECT e.name AS event, e.core_type, c.repetition, c.cpu, c.start_ns, c.end_ns,
       c.value, c.enabled_ns, c.running_ns, c.scaled
FROM counts c JOIN events e ON e.id = c.event;
)";
}

}  // namespace sepia::result
