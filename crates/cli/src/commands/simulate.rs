//! `groundtrack simulate`.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use groundtrack_cluster::kafka::Publisher;
use groundtrack_cluster::{Cluster, Options};
use groundtrack_formats::write::{Columns, Format, Writer};
use groundtrack_model::{Batch, Slice, Timestamp, parse_duration, sort};
use groundtrack_simulator::{Profile, Simulation};
use tokio::time::Instant;

use crate::arguments::StoreArguments;
use crate::client::{BadUsage, Client};
use crate::store::Missing;

const REQUEST_READINGS: usize = 10_000;
const SECOND: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub(crate) struct Simulate {
    /// How many vehicles
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    vehicles: u32,
    /// How much time to simulate [default: 1h, or no end with --live]
    #[arg(long, value_parser = parse_duration, value_name = "PERIOD")]
    duration: Option<Duration>,
    /// The time of the first readings [default: so that the last are now]
    #[arg(long, allow_hyphen_values = true, value_name = "TIME")]
    #[arg(value_parser = |text: &str| Timestamp::parse_bound(text, Timestamp::now()))]
    start: Option<Timestamp>,
    /// Start now, and send each second as it passes
    #[arg(long, conflicts_with = "start")]
    live: bool,
    /// The same seed and start give the same readings
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Driving: every vehicle at 1 Hz, with stops, turns, outages and repeats. Plain: 10 random readings a second
    #[arg(long, default_value = "driving")]
    #[arg(value_parser = PossibleValuesParser::new(["driving", "plain"]).map(|name| if name == "plain" { Profile::Plain } else { Profile::Driving }))]
    profile: Profile,
    /// Print the readings as NDJSON, and store nothing
    #[arg(long)]
    pub(crate) stdout: bool,
    /// Print them in this format instead: json, ndjson, csv or geojson
    #[arg(long)]
    format: Option<String>,
    /// Send them to this topic of --kafka, as JSON keyed by vehicle [default: the source topic]
    #[arg(long, value_name = "TOPIC", num_args = 0..=1, default_missing_value = "")]
    pub(crate) topic: Option<String>,
}

impl Simulate {
    pub(super) async fn run(self, store: &StoreArguments) -> Result<ExitCode> {
        let default = if self.live { Duration::MAX } else { Duration::from_hours(1) };
        let seconds = self.duration.unwrap_or(default).as_secs().max(1);
        let now = Timestamp(Timestamp::now().0 / 1_000_000_000 * 1_000_000_000);
        let start = self.start.unwrap_or(now.minus(Duration::from_secs(if self.live { 1 } else { seconds })));
        let mut simulation = Simulation::new(self.profile, self.vehicles as usize, self.seed, start);
        let mut sink = if self.stdout {
            let format = self.format.map_or(Ok(Format::Ndjson), |name| name.parse());
            Sink::Output(format.map_err(|cause| BadUsage(format!("--format {cause}")))?, None)
        } else if let Some(topic) = self.topic {
            let topic =
                Some(topic).filter(|topic| !topic.is_empty()).or_else(|| store.cluster.source_topic());
            let cluster = Cluster::connect(&Options { hbase: Vec::new(), ..store.cluster.clone() })?;
            let Some((kafka, topic)) = cluster.kafka().zip(topic) else {
                bail!(BadUsage("--topic needs --kafka, and a name if there is no source topic".into()));
            };
            Sink::Topic(kafka.publisher(&topic)?, 0)
        } else {
            Sink::Store(Client::connect(store, Missing::Create).await?, 0)
        };

        let (mut batch, mut next_second) = (Batch::default(), Instant::now());
        for _ in 0..seconds {
            if self.live {
                tokio::time::sleep_until(next_second).await;
                next_second += SECOND;
            }
            simulation.step(&mut batch);
            if self.live || batch.len() >= REQUEST_READINGS {
                sink.send(&std::mem::take(&mut batch)).await?;
            }
        }
        simulation.finish(&mut batch);
        sink.send(&batch).await?;
        sink.finish()?;
        Ok(ExitCode::SUCCESS)
    }
}

enum Sink {
    /// The writer starts with the first readings, which give a table its columns.
    Output(Format, Option<Writer>),
    /// With the count of readings stored.
    Store(Client, usize),
    Topic(Publisher, usize),
}

impl Sink {
    async fn send(&mut self, batch: &Batch) -> Result<()> {
        match self {
            Self::Output(format, writer) => {
                let (mut bytes, mut columns) = (Vec::new(), Columns::default());
                columns.add_from(batch);
                writer
                    .get_or_insert_with(|| Writer::start(*format, "readings", columns, &mut bytes))
                    .write(batch, &mut bytes);
                io::stdout().write_all(&bytes)?;
            }
            Self::Store(client, stored) => {
                // One second of a large fleet is several requests.
                for start in (0..batch.len()).step_by(2 * REQUEST_READINGS) {
                    let rows = start..batch.len().min(start + 2 * REQUEST_READINGS);
                    let (part, mut body) = (sort(Slice { batch, rows }), Vec::new());
                    Writer::start(Format::Ndjson, "", Columns::default(), &mut body).write(&part, &mut body);
                    let report = client.load("/v1/telemetry", (), "application/x-ndjson", body).await?;
                    if let Some(error) = report.errors.first() {
                        bail!("the store refused a simulated reading: {}", error.reason);
                    }
                    *stored += report.accepted;
                }
            }
            Self::Topic(topic, sent) => {
                topic.send(batch);
                topic.flush()?;
                *sent += batch.len();
            }
        }
        Ok(())
    }

    fn finish(self) -> io::Result<()> {
        let mut bytes = Vec::new();
        match self {
            Self::Output(_, writer) => writer.into_iter().for_each(|writer| writer.finish(None, &mut bytes)),
            Self::Store(_, stored) => writeln!(bytes, "readings: {stored} stored")?,
            Self::Topic(_, sent) => writeln!(bytes, "readings: {sent} sent")?,
        }
        io::stdout().write_all(&bytes)
    }
}
