//! The timeline in the Trace Event Format, which Perfetto and chrome://tracing read.

use super::line_of;
use crate::simulation::Simulation;
use adetran_ir::Sources;
use serde_json::{Value, json};

/// One thread for each recorded PE, and one asynchronous slice for each PASS. Times are in microseconds.
pub fn trace(simulation: &Simulation, sources: &Sources) -> String {
    let name = |kind: &str, thread: usize, name: &str| json!({"ph": "M", "name": kind, "pid": 1, "tid": thread, "args": {"name": name}});
    let sites = &simulation.model.sites;
    let mut events = vec![name("process_name", 0, &simulation.model.machine.name)];
    let timeline = simulation.clocks.timeline.as_ref();
    // Thread 0 means "none" to viewers.
    for &pe in timeline.iter().flat_map(|timeline| &timeline.pes) {
        events.push(name("thread_name", pe + 1, &format!("PE {pe}")));
    }
    // Viewers keep whole nanoseconds, and drop slices that overlap after rounding.
    let nanoseconds = |seconds: f64| (seconds * 1e9).round();
    for slice in timeline.iter().flat_map(|timeline| &timeline.slices) {
        let (site, activity) = (slice.site.map(|site| &sites[site]), slice.activity.name());
        let (start, end) = (nanoseconds(slice.start), nanoseconds(slice.end));
        events.push(json!({
            "ph": "X", "pid": 1, "tid": slice.pe + 1, "cat": activity, "ts": start / 1e3, "dur": (end - start) / 1e3,
            "name": format!("{activity}: {}", site.map_or("serial code".into(), |site| site.title())),
            "args": site.map_or(json!({}), |site| json!({"source": line_of(sources, site.span)})),
        }));
    }
    for (id, &(site, start, end)) in
        timeline.iter().flat_map(|timeline| &timeline.flights).enumerate()
    {
        let edge = |(phase, time): (&str, f64)| -> Value {
            json!({"ph": phase, "pid": 1, "tid": 0, "cat": "net", "id": id, "name": sites[site].title(), "ts": nanoseconds(time) / 1e3})
        };
        events.extend([("b", start), ("e", end)].map(edge));
    }
    let truncated = timeline.is_some_and(|timeline| timeline.is_full());
    json!({"traceEvents": events, "otherData": {"pes": simulation.array.pes(), "truncated": truncated}}).to_string()
}
