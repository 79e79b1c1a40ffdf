//! Files of a Hugging Face model: from the cache that its own tools share, or downloaded once.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use reqwest::header::LOCATION;
use reqwest::{Response, StatusCode, Url};

use crate::config::{Config, Env};
use crate::provider::http_client;

const MAX_REDIRECTS: usize = 5;
const MAX_FILE_BYTES: usize = 128 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(600);

#[derive(Debug, thiserror::Error)]
pub enum HubError {
    #[error("{0} has not been downloaded, and HF_HUB_OFFLINE is set")]
    Offline(String),
    #[error("cannot download {file} of {model}: {problem}")]
    Download { model: String, file: String, problem: String },
    #[error("cannot write to {}: {cause}", folder.display())]
    Write { folder: PathBuf, cause: io::Error },
}

/// A folder with the `required` file of `model`, and those of `optional` that the model has.
pub async fn fetch(
    config: &Config,
    model: &str,
    required: &str,
    optional: &[&str],
) -> Result<PathBuf, HubError> {
    let env = config.env();
    let name = format!("models--{}", model.replace('/', "--"));
    let own = config.data_dir().join("hub").join(&name);
    let offline = env
        .get("HF_HUB_OFFLINE")
        .is_some_and(|value| ["1", "true", "yes", "on"].contains(&value.to_lowercase().as_str()));
    let shared = shared_snapshot(env, &name).filter(|folder| {
        // Another tool may have fetched only some of the files.
        offline || optional.is_empty() || optional.iter().any(|file| folder.join(file).is_file())
    });
    if let Some(folder) = shared.iter().chain([&own]).find(|folder| folder.join(required).is_file())
    {
        return Ok(folder.clone());
    }
    if offline {
        return Err(HubError::Offline(model.to_owned()));
    }
    // The required file comes last, so a folder that has it is complete.
    for file in optional.iter().copied().chain([required]) {
        let failed =
            |problem| HubError::Download { model: model.into(), file: file.into(), problem };
        match download(env, model, file).await.map_err(failed)? {
            Some(bytes) => save(&own, file, &bytes)
                .map_err(|cause| HubError::Write { folder: own.clone(), cause })?,
            None if file == required => return Err(failed("there is no such file".to_owned())),
            None => {}
        }
    }
    Ok(own)
}

fn shared_snapshot(env: &Env, name: &str) -> Option<PathBuf> {
    let under = |variable, rest| env.get(variable).map(|folder| Path::new(folder).join(rest));
    let cache = (under("HF_HUB_CACHE", ""))
        .or_else(|| under("HF_HOME", "hub"))
        .or_else(|| under("XDG_CACHE_HOME", "huggingface/hub"))
        .or_else(|| Some(env.user_home()?.join(".cache/huggingface/hub")))?;
    let commit = fs::read_to_string(cache.join(name).join("refs/main")).ok()?;
    Some(cache.join(name).join("snapshots").join(commit.trim()))
}

async fn download(env: &Env, model: &str, file: &str) -> Result<Option<Vec<u8>>, String> {
    let hub = env.get("HF_ENDPOINT").unwrap_or("https://huggingface.co").trim_end_matches('/');
    let url = Url::parse(&format!("{hub}/{model}/resolve/main/{file}"))
        .map_err(|_| "HF_ENDPOINT is not an address")?;
    let mut response = follow(url, env.get("HF_TOKEN")).await?;
    match response.status() {
        StatusCode::OK => {}
        StatusCode::NOT_FOUND => return Ok(None),
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
            return Err("the model does not exist, or needs an HF_TOKEN that may read it".into());
        }
        status => return Err(format!("the server answered {status}")),
    }
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(cause)? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > MAX_FILE_BYTES {
            return Err(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20));
        }
    }
    // A captive portal answers 200 too, and its page would be kept for good.
    if file.ends_with(".json") && serde_json::from_slice::<serde::de::IgnoredAny>(&bytes).is_err() {
        return Err("the server's answer is not JSON".into());
    }
    Ok(Some(bytes))
}

/// Large files are served by another host, which is not shown the token.
async fn follow(first: Url, token: Option<&str>) -> Result<Response, String> {
    let mut url = first.clone();
    for _ in 0..=MAX_REDIRECTS {
        let mut request = http_client().map_err(cause)?.get(url.clone()).timeout(TIME_LIMIT);
        if let Some(token) = token.filter(|_| url.origin() == first.origin()) {
            request = request.bearer_auth(token);
        }
        let response = request.send().await.map_err(cause)?;
        let location = response.headers().get(LOCATION).and_then(|value| value.to_str().ok());
        match location.and_then(|location| url.join(location).ok()) {
            Some(next) if response.status().is_redirection() => url = next,
            _ => return Ok(response),
        }
    }
    Err("too many redirects".into())
}

/// The innermost cause, which says the most and holds no address.
fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn std::error::Error), |e| e.source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}

fn save(folder: &Path, file: &str, bytes: &[u8]) -> io::Result<()> {
    let path = folder.join(file);
    crate::owner_only::create_folder(path.parent().unwrap_or(folder))?;
    let mut partial = tempfile::NamedTempFile::new_in(folder)?;
    io::Write::write_all(&mut partial, bytes)?;
    partial.persist(path)?;
    Ok(())
}
