//! The routes, and each forge's JSON and headers.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::state::Flavour::{GitHub, GitLab};
use super::state::{Comment, Flavour, Pull, Repository, Seen, State, Status, TOKEN};
use crate::http::{Request, Response};
use crate::{hex, text};

pub fn answer(flavour: Flavour, state: &mut State, request: &Request) -> Response {
    let target = format!("{}?{}", request.path, request.query);
    let response = if let Some(failure) = state.failures.iter().find(|it| target.contains(&it.part)) {
        let response = Response::new(failure.status, r#"{"message":"Failed"}"#);
        failure.headers.iter().fold(response, |response, line| response.with_header(line))
    } else if let Some((status, body)) = sign_in_app(request).filter(|_| flavour == GitHub) {
        Response::new(status, body.to_string())
    } else if request.header("authorization") != format!("Bearer {TOKEN}") {
        Response::new(401, r#"{"message":"Bad credentials"}"#)
    } else {
        let (status, body) = route(flavour, state, request).unwrap_or((404, json!({"message": "Not Found"})));
        dress(flavour, state, request, status, body)
    };
    state.requests.push(Seen { method: request.method.clone(), target, status: response.status });
    response
}

/// A GitHub App that is installed for the user `home`. Its claim must be there, and is not verified.
fn sign_in_app(request: &Request) -> Option<(u16, Value)> {
    request.header("authorization").strip_prefix("Bearer ey")?;
    Some(match (request.method.as_str(), request.path.strip_prefix(GitHub.prefix())?) {
        ("GET", "/users/home/installation") => (200, json!({"id": 7})),
        ("POST", "/app/installations/7/access_tokens") => {
            (201, json!({"token": TOKEN, "expires_at": "2999-01-01T00:00:00Z"}))
        }
        _ => (404, json!({"message": "Not Found"})),
    })
}

fn param(request: &Request, name: &str) -> Option<String> {
    request.query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')).map(decoded)
}

fn decoded(text: &str) -> String {
    text.replace("%2F", "/")
}

/// Cuts a list to its page, and adds the headers.
fn dress(flavour: Flavour, state: &State, request: &Request, status: u16, mut body: Value) -> Response {
    let mut headers = vec!["Content-Type: application/json".to_owned()];
    headers.extend((flavour == GitHub).then(|| format!("X-OAuth-Scopes: {}", state.scope)));
    if let Value::Array(items) = &mut body {
        let number = |name| param(request, name).and_then(|text| text.parse::<usize>().ok());
        let (size, page) = (number("per_page").unwrap_or(20).min(state.page_size), number("page").unwrap_or(1).max(1));
        headers.extend((flavour == GitLab).then(|| format!("X-Total: {}", items.len())));
        if items.len() > page * size {
            let kept = request.query.split('&').filter(|pair| !pair.starts_with("page=")).collect::<Vec<_>>().join("&");
            let (host, path, next) = (request.header("host"), &request.path, page + 1);
            headers.push(format!("Link: <http://{host}{path}?{kept}&page={next}>; rel=\"next\""));
            headers.extend((flavour == GitLab).then(|| format!("X-Next-Page: {next}")));
        }
        *items = items.iter().skip((page - 1) * size).take(size).filter(|it| !it.is_null()).cloned().collect();
    }
    let body = if status == 204 { String::new() } else { body.to_string() };
    let etag = format!("W/\"{}\"", hex(&Sha256::digest(&body)));
    let is_known = status == 200 && request.header("if-none-match") == etag;
    headers.push(format!("ETag: {etag}"));
    let response = if is_known { Response::new(304, "") } else { Response::new(status, body) };
    headers.iter().fold(response, |response, line| response.with_header(line))
}

fn route(flavour: Flavour, state: &mut State, request: &Request) -> Option<(u16, Value)> {
    let path: Vec<&str> = request.path.strip_prefix(flavour.prefix())?.split('/').skip(1).collect();
    let (name, rest) = match (flavour, path.as_slice()) {
        (_, ["user"]) => return Some((200, user(flavour, true))),
        (GitLab, ["personal_access_tokens", "self"]) => return Some((200, json!({"scopes": [state.scope]}))),
        (GitHub, ["orgs", owner, "repos"]) | (GitLab, ["groups", owner, "projects"]) => {
            let (prefix, is_deep) = (decoded(owner) + "/", request.query.contains("include_subgroups=true"));
            let is_owned = |name: &str| name.strip_prefix(&prefix).is_some_and(|rest| is_deep || !rest.contains('/'));
            let owned = state.repositories.iter().filter(|(name, _)| is_owned(name));
            return Some((200, owned.map(|(name, repo)| repository(flavour, name, repo)).collect()));
        }
        (GitHub, ["repos", owner, name, rest @ ..]) => (format!("{owner}/{name}"), rest),
        (GitLab, ["projects", name, rest @ ..]) => (decoded(name), rest),
        _ => return None,
    };
    let repo = state.repositories.get_mut(&name)?;
    if repo.is_disabled && rest.first() == Some(&"repository") {
        Some((404, json!({"message": "404 Repository Not Found"})))
    } else if request.method == "GET" {
        Some((200, read(flavour, &name, repo, rest, request)?))
    } else {
        write(flavour, repo, rest, request)
    }
}

fn read(flavour: Flavour, name: &str, repo: &Repository, path: &[&str], request: &Request) -> Option<Value> {
    let folder = |path: &str| {
        let inside: Vec<_> = repo.files.iter().filter(|file| file.starts_with(&format!("{path}/"))).collect();
        (!inside.is_empty()).then(|| inside.iter().map(|file| json!({"path": file})).collect::<Value>())
    };
    let file = |path: &str| repo.files.iter().any(|file| file == path).then(|| json!({"path": path}));
    Some(match (flavour, path) {
        (_, []) => repository(flavour, name, repo),
        (GitHub, ["pulls"]) | (GitLab, ["merge_requests"]) => {
            repo.pulls.iter().map(|it| pull(flavour, repo, it)).collect()
        }
        (GitHub, ["branches"]) | (GitLab, ["repository", "branches"]) => {
            let key = if flavour == GitHub { "sha" } else { "id" };
            repo.branches.iter().map(|(name, sha)| json!({"name": name, "commit": {key: sha}})).collect()
        }
        (GitHub, ["contents", path @ ..]) => file(&path.join("/")).or_else(|| folder(&path.join("/")))?,
        (GitLab, ["repository", "files", path]) => file(&decoded(path))?,
        (GitLab, ["repository", "tree"]) => folder(&param(request, "path")?)?,
        (GitHub, ["commits", sha, "statuses"]) | (GitLab, ["repository", "commits", sha, "statuses"]) => {
            let own = repo.statuses.iter().enumerate().rev().filter(|(_, it)| it.sha == *sha);
            own.map(|(index, it)| status(flavour, index + 1, it)).collect()
        }
        (GitHub, ["issues", number, "comments"]) | (GitLab, ["merge_requests", number, "notes"]) => {
            let shown = repo.comments.iter().filter(|it| it.number.to_string() == *number);
            std::iter::repeat_n(Value::Null, repo.hidden_notes).chain(shown.map(|it| comment(flavour, it))).collect()
        }
        (GitLab, ["merge_requests", number]) => {
            let found = repo.pulls.iter().find(|it| it.number.to_string() == *number)?;
            let mut shown = pull(flavour, repo, found);
            shown["head_pipeline"] = found.pipeline.map(|id| json!({"id": id, "sha": found.sha})).into();
            shown
        }
        _ => return None,
    })
}

fn write(flavour: Flavour, repo: &mut Repository, path: &[&str], request: &Request) -> Option<(u16, Value)> {
    let sent: Value = serde_json::from_slice(&request.body).unwrap_or_default();
    let field = |name: &str| text(&sent[name]).to_owned();
    match (flavour, request.method.as_str(), path) {
        (_, "POST", ["statuses", sha]) => {
            let (context, limit, states) = match flavour {
                GitHub => (field("context"), 140, ["pending", "success", "failure", "error"]),
                GitLab => (field("name"), 255, ["pending", "success", "failed", "canceled"]),
            };
            let place = ["pipeline_id", "ref"].iter().find_map(|name| Some(format!("{name} {}", sent.get(name)?)));
            let (state, description) = (field("state"), field("description"));
            let is_wide = flavour == GitHub && description.chars().any(|it| it.len_utf8() > 3);
            let new = Status { sha: sha.to_string(), context, state, description, place };
            if is_wide || new.description.chars().count() > limit || !states.contains(&new.state.as_str()) {
                return Some((if flavour == GitHub { 422 } else { 400 }, json!({"message": "Validation Failed"})));
            }
            let last = repo.statuses.iter().rfind(|it| it.sha == new.sha && it.context == new.context);
            if flavour == GitLab && new.state == "pending" && last.is_some_and(|it| it.state == "pending") {
                return Some((400, json!({"message": "Cannot transition status via :enqueue from :pending"})));
            }
            repo.statuses.push(new.clone());
            Some((201, status(flavour, repo.statuses.len(), &new)))
        }
        (GitHub, "POST", ["issues", number, "comments"]) | (GitLab, "POST", ["merge_requests", number, "notes"]) => {
            let id = repo.comments.iter().map(|it| it.id).max().unwrap_or_default() + 1;
            repo.comments.push(Comment { id, number: number.parse().ok()?, body: field("body"), is_own: true });
            Some((201, comment(flavour, repo.comments.last()?)))
        }
        (GitHub, "PATCH", ["issues", "comments", id]) | (GitLab, "PUT", ["merge_requests", _, "notes", id]) => {
            let index = repo.comments.iter().position(|it| it.id.to_string() == *id)?;
            repo.comments[index].body = field("body");
            Some((200, comment(flavour, &repo.comments[index])))
        }
        _ => None,
    }
}

fn user(flavour: Flavour, is_own: bool) -> Value {
    let (id, name) = if is_own { (1, "skiff") } else { (2, "renovate") };
    if flavour == GitHub { json!({"id": id, "login": name}) } else { json!({"id": id, "username": name}) }
}

fn repository(flavour: Flavour, name: &str, repo: &Repository) -> Value {
    let (page, ssh) = (format!("https://forge.example/{name}"), format!("git@forge.example:{name}.git"));
    let visibility = if repo.is_public { "public" } else { "private" };
    match flavour {
        GitHub => {
            json!({"id": 1, "full_name": name, "private": !repo.is_public, "visibility": visibility, "html_url": page,
            "archived": repo.is_archived, "default_branch": "main", "clone_url": repo.clone_url, "ssh_url": ssh,
            "topics": repo.topics, "permissions": {"push": true}})
        }
        GitLab => json!({"id": 1, "path_with_namespace": name, "visibility": visibility, "web_url": page,
            "archived": repo.is_archived, "default_branch": "main", "http_url_to_repo": repo.clone_url,
            "ssh_url_to_repo": ssh, "topics": repo.topics, "permissions": {"project_access": {"access_level": 30}}}),
    }
}

fn pull(flavour: Flavour, repo: &Repository, pull: &Pull) -> Value {
    let (source, page) = (1 + u8::from(pull.is_fork), format!("https://forge.example/pulls/{}", pull.number));
    let labels: Value = pull.labels.iter().map(|name| json!({"name": name})).collect();
    let base = repo.branches.get("main").cloned().unwrap_or_default();
    match flavour {
        GitHub => json!({"number": pull.number, "title": pull.title, "user": user(flavour, false), "labels": labels,
            "draft": false, "html_url": page, "head": {"ref": pull.branch, "sha": pull.sha, "repo": {"id": source}},
            "base": {"ref": "main", "sha": base, "repo": {"id": 1}}}),
        GitLab => json!({"iid": pull.number, "title": pull.title, "author": user(flavour, false), "draft": false,
            "labels": pull.labels, "web_url": page, "source_branch": pull.branch, "sha": pull.sha,
            "target_branch": "main", "source_project_id": source, "target_project_id": 1}),
    }
}

fn status(flavour: Flavour, id: usize, status: &Status) -> Value {
    let [context, state, by] =
        if flavour == GitHub { ["context", "state", "creator"] } else { ["name", "status", "author"] };
    json!({"id": id, context: status.context, state: status.state, "description": status.description, by: user(flavour, true)})
}

fn comment(flavour: Flavour, comment: &Comment) -> Value {
    let by = if flavour == GitHub { "user" } else { "author" };
    json!({"id": comment.id, "body": comment.body, by: user(flavour, comment.is_own)})
}
