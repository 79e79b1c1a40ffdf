//! `profile`: check, install and inspect Agent Profiles.

use std::path::{Path, PathBuf};

use clap::Subcommand;
use dunnage_core::policy::Setting;
use dunnage_engine::config::{Config, Mistake};
use dunnage_engine::packs::{self, Broken, Candidate, Library, Profile};
use dunnage_engine::session::SessionKey;
use serde_json::{Map, Value, json};

use crate::cli::Global;
use crate::show::counted;
use crate::terminal;

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Check packs against the format. Packs that are given together may extend each other
    Validate {
        #[arg(value_name = "DIR", required = true)]
        dirs: Vec<PathBuf>,
    },
    /// Check a pack, and copy it to where every config in this home finds it
    Install { dir: PathBuf },
    /// List the built-in, installed and configured packs
    List,
    /// Show each field of a profile, with the pack that it came from
    Show { id: String },
    /// Show which profile a model gets, by which rule, and what lost
    Explain {
        /// The alias [default: the default alias]
        #[arg(long, value_name = "ALIAS")]
        model: Option<String>,
        /// The agent [default: main]
        #[arg(long, value_name = "ID")]
        agent: Option<String>,
    },
    /// Print the JSON Schema of profile.yaml
    Schema,
}

pub(crate) fn run(global: &Global, command: Command) -> anyhow::Result<()> {
    let config = || global.load_config();
    match command {
        Command::Validate { dirs } => validate(global, &config()?, &dirs),
        Command::Install { dir } => install(global, &config()?, &dir),
        Command::List => list(global, &config()?),
        Command::Show { id } => {
            let profile = Library::open(&config()?)?.resolve(&id)?;
            print(global, &as_json(&profile), &as_text(&profile))
        }
        Command::Explain { model, agent } => {
            explain(global, &config()?, model.as_deref(), agent.as_deref())
        }
        Command::Schema => terminal::json(&packs::json_schema()),
    }
}

fn print(global: &Global, json: &Value, text: &str) -> anyhow::Result<()> {
    if global.json { terminal::json(json) } else { Ok(terminal::line(text)?) }
}

fn validate(global: &Global, config: &Config, dirs: &[PathBuf]) -> anyhow::Result<()> {
    let outcomes = Library::open(config)?.validate(dirs);
    let faults: Vec<&Mistake> =
        outcomes.iter().filter_map(|it| it.as_ref().err()).flat_map(|it| &it.faults).collect();
    if global.json {
        let packs: Vec<Value> = dirs.iter().zip(&outcomes).map(summary).collect();
        terminal::json(&json!({"valid": faults.is_empty(), "packs": packs}))?;
    } else {
        for profile in outcomes.iter().flatten() {
            terminal::line(format_args!("✓ {} is valid ({})", profile.id(), profile.digest))?;
        }
        faults.iter().for_each(terminal::note);
    }
    anyhow::ensure!(faults.is_empty(), "{} found", counted(faults.len(), "fault", "faults"));
    Ok(())
}

fn install(global: &Global, config: &Config, dir: &Path) -> anyhow::Result<()> {
    let (profile, path) = packs::install(config, dir)?;
    let (id, digest) = (profile.id(), &profile.digest);
    let text = format!("✓ Installed {id} in {}\nDigest: {digest}", path.display());
    print(global, &json!({"id": id, "digest": digest, "path": path.to_string_lossy()}), &text)
}

fn list(global: &Global, config: &Config) -> anyhow::Result<()> {
    let mut library = Library::open(config)?;
    let mut packs = Vec::new();
    for id in library.ids() {
        let origin = library.origins(&id).first().map(ToString::to_string).unwrap_or_default();
        packs.push((origin, library.resolve(&id)));
    }
    packs.extend(library.nameless().into_iter().map(|broken| (broken.id.clone(), Err(broken))));

    let width = packs.iter().map(|(_, pack)| id_of(pack).len()).max().unwrap_or(0);
    let lines = packs.iter().map(|(origin, pack)| {
        format!("{:width$}  {origin}{}", id_of(pack), if pack.is_ok() { "" } else { " (broken)" })
    });
    let json = packs.iter().map(|(origin, pack)| summary((origin, pack))).collect();
    print(global, &json, &lines.collect::<Vec<_>>().join("\n"))?;
    for broken in packs.iter().filter_map(|(_, pack)| pack.as_ref().err()) {
        terminal::note(format_args!("Warning: {broken}"));
    }
    Ok(())
}

fn explain(
    global: &Global,
    config: &Config,
    model: Option<&str>,
    agent: Option<&str>,
) -> anyhow::Result<()> {
    let alias = &global.engine()?.informed(config.alias(model)?);
    let session = SessionKey::parse(None, agent)?;
    let candidates = config.profile_candidates(alias, session.agent());
    let profile = config.agent_profile(alias, session.agent());
    let identity = &alias.identity;
    let size = identity.size_class.as_ref();
    let facts = [
        ("artifactDigest", identity.artifact_digest.clone()),
        ("canonicalModelId", Some(identity.canonical_id.clone())),
        ("providerId", Some(alias.provider.clone())),
        ("canonicalModelFamilyId", identity.family.clone()),
        ("modelSizeClass", size.map(|size| size.value.to_string())),
    ];

    let mut lines = vec![format!("Alias: {}", alias.name)];
    let fact = |(name, value): &(&str, Option<String>)| {
        format!("  {name}: {}", value.as_deref().unwrap_or("unknown"))
    };
    lines.extend(facts.iter().map(fact));
    lines.extend(candidates.iter().enumerate().map(|(place, Candidate { id, rule })| {
        format!("{}: {id}, by {rule}", if place == 0 { "Selected" } else { "Lost" })
    }));
    lines.extend(profile.iter().map(|profile| format!("\n{}", as_text(profile))));

    let rule = |it: &Candidate| json!({"id": it.id, "rule": it.rule.to_string()});
    let json = json!({
        "alias": alias.name,
        "model": Map::from_iter(facts.map(|(name, value)| (name.to_owned(), value.into()))),
        "selected": candidates.first().map(rule),
        "lost": candidates.iter().skip(1).map(rule).collect::<Value>(),
        "profile": profile.as_deref().ok().map(as_json),
    });
    print(global, &json, &lines.join("\n"))?;
    profile?;
    Ok(())
}

fn id_of(pack: &Result<Profile, Broken>) -> &str {
    pack.as_ref().map_or_else(|broken| &*broken.id, Profile::id)
}

fn summary((origin, pack): (impl AsRef<Path>, &Result<Profile, Broken>)) -> Value {
    let fault = |Mistake { place, problem, hint }: &Mistake| {
        let (file, line) = place.as_ref().map(|at| (at.file.to_string_lossy(), at.line)).unzip();
        json!({"file": file, "line": line, "message": problem, "hint": hint})
    };
    json!({
        "id": id_of(pack),
        "origin": origin.as_ref().to_string_lossy(),
        "digest": pack.as_ref().ok().map(|profile| &profile.digest),
        "faults": pack.as_ref().err().iter().flat_map(|it| &it.faults).map(fault).collect::<Value>(),
    })
}

/// Each field by its name in profile.yaml.
fn fields(profile: &Profile) -> [(&'static str, Option<Setting<String>>); 4] {
    fn shown<T>(field: &Option<Setting<T>>, show: fn(&T) -> String) -> Option<Setting<String>> {
        field.as_ref().map(|field| Setting::new(show(&field.value), field.source.clone()))
    }
    let exposure = |lean: &bool| if *lean { "lean-v1" } else { "standard-v1" }.to_owned();
    [
        ("thinkingLevel", shown(&profile.thinking_level, ToString::to_string)),
        ("toolExposure", shown(&profile.lean_tools, exposure)),
        ("contextPosture", shown(&profile.context_posture, String::clone)),
        ("systemPrompt", shown(&profile.system_prompt, |prompt| prompt.outline.text().to_owned())),
    ]
}

fn as_json(profile: &Profile) -> Value {
    let mut json = json!({"id": profile.id(), "chain": profile.chain, "digest": profile.digest});
    for (name, field) in fields(profile) {
        json[name] = field.map(|field| json!({"value": field.value, "from": field.source})).into();
    }
    json
}

fn as_text(profile: &Profile) -> String {
    let mut lines = vec![profile.chain.join(" extends "), format!("Digest: {}", profile.digest)];
    lines.extend(fields(profile).map(|(name, field)| match field {
        Some(Setting { value, source }) if value.trim_end().contains('\n') => {
            format!("{name} (from {source}):\n  {}", value.trim_end().replace('\n', "\n  "))
        }
        Some(Setting { value, source }) => format!("{name}: {} (from {source})", value.trim_end()),
        None => format!("{name}: not set"),
    }));
    lines.join("\n")
}
