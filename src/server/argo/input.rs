//! From a REST request's path, query and body to the request message.

use serde_json::{Map, Value, json};

use super::status::{Code, Status};
use crate::base::Time;

/// The type of a query parameter. One that its route does not list is text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Flag,
    Number,
    Texts,
    Numbers,
}

/// Where a route's body goes in the message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Payload {
    Unread,
    /// It is the message.
    Whole,
    /// It is this field.
    Field(&'static str),
}

/// What a route says about its input.
#[derive(Clone, Copy)]
pub struct Shape {
    pub payload: Payload,
    pub types: &'static [(&'static str, Type)],
}

/// Argo CD reads a body's fields in any case. A `dryrun` that went unread would start a real sync.
const BODY_FIELDS: &str = "action appNamespace dryRun expiresIn group id infos kind manifests name namespace password \
    patch patchType project prune resourceActionParameters resourceName resources retryStrategy revision revisions \
    sourcePositions strategy syncOptions username version";

fn invalid(message: String) -> Status {
    Status::new(Code::InvalidArgument, message)
}

impl Shape {
    /// The path counts most, then the body, then the query.
    pub fn message(&self, path: Vec<(String, String)>, query: &str, body: &[u8]) -> Result<Value, Status> {
        let mut message = self.parameters(query)?;
        match (self.payload, parse_body(body)?) {
            (Payload::Whole, body) => {
                message.retain(|name, _| matches!(name.as_str(), "appNamespace" | "project"));
                message.extend(fields(body)?);
            }
            (Payload::Field(name), body) if !body.is_null() => drop(message.insert(name.into(), body)),
            _ => {}
        }
        for (name, value) in path {
            match (name.as_str(), message.get_mut("application")) {
                ("name", Some(application)) if self.payload == Payload::Field("application") => {
                    set_name(application, &value)?;
                }
                _ => drop(message.insert(name, value.into())),
            }
        }
        Ok(message.into())
    }

    fn parameters(&self, query: &str) -> Result<Map<String, Value>, Status> {
        let mut message = Map::new();
        for (name, text) in url::form_urlencoded::parse(query.as_bytes()) {
            let kind = self.types.iter().find(|(known, _)| *known == name).map(|(_, kind)| *kind);
            let wrong = |wanted: &str| invalid(format!("the parameter {name} must be {wanted}"));
            let value = match kind {
                None | Some(Type::Texts) => Value::from(&*text),
                Some(Type::Flag) => flag(&text).ok_or_else(|| wrong("true or false"))?.into(),
                Some(Type::Number | Type::Numbers) => text.parse::<i64>().map_err(|_| wrong("a whole number"))?.into(),
            };
            match (kind, message.get_mut(&*name)) {
                (_, Some(Value::Array(list))) => list.push(value),
                (_, Some(first)) if *first == value => {}
                (_, Some(_)) => return Err(wrong("given once")),
                (Some(Type::Texts | Type::Numbers), None) => drop(message.insert(name.into_owned(), json!([value]))),
                (_, None) => drop(message.insert(name.into_owned(), value)),
            }
        }
        if let Some(seconds) = message.remove("sinceTime.seconds").and_then(|it| it.as_i64()) {
            message.insert("sinceTime".into(), json!(Time::from_unix(seconds)));
        }
        // These name the app in some messages. From a query they could stand in for the name in the path.
        message.retain(|name, _| !matches!(name.as_str(), "applicationName" | "appName" | "application"));
        Ok(message)
    }
}

fn flag(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "t" | "1" => Some(true),
        "false" | "f" | "0" => Some(false),
        _ => None,
    }
}

/// A missing body reads as null.
fn parse_body(body: &[u8]) -> Result<Value, Status> {
    if body.trim_ascii().is_empty() {
        return Ok(Value::Null);
    }
    serde_json::from_slice(body).map_err(|error| invalid(format!("the body is not JSON: {error}")))
}

/// The fields of a body that is a whole message, under their proper names. Unknown and null ones are left out.
fn fields(body: Value) -> Result<Map<String, Value>, Status> {
    let sent = match body {
        Value::Null => Map::new(),
        Value::Object(sent) => sent,
        _ => return Err(invalid("the body must be a JSON object".into())),
    };
    let mut fields = Map::new();
    for (name, value) in sent.into_iter().filter(|(_, value)| !value.is_null()) {
        let Some(name) = BODY_FIELDS.split(' ').find(|known| known.eq_ignore_ascii_case(&name)) else { continue };
        let value = if name == "syncOptions" && value.is_array() { json!({"items": value}) } else { value };
        if fields.insert(name.into(), value).is_some() {
            return Err(invalid(format!("the body has the field {name} twice")));
        }
    }
    Ok(fields)
}

/// An Application that is sent to another's address is refused, since either name may be the mistake.
fn set_name(application: &mut Value, name: &str) -> Result<(), Status> {
    let metadata = application.as_object_mut().map(|it| it.entry("metadata").or_insert_with(|| json!({})));
    let stated = metadata.and_then(Value::as_object_mut).map(|it| it.entry("name").or_insert_with(|| name.into()));
    match stated.is_some_and(|stated| *stated == name) {
        true => Ok(()),
        false => Err(invalid(format!("the body must be an Application whose metadata.name is {name}, as in the path"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(payload: Payload, query: &str, body: &str) -> Result<Value, Code> {
        let types = &[("cascade", Type::Flag), ("tailLines", Type::Number), ("projects", Type::Texts)];
        let path = vec![("name".to_owned(), "web".to_owned())];
        Shape { payload, types }.message(path, query, body.as_bytes()).map_err(|status| status.code)
    }

    #[test]
    fn parameters_get_the_types_of_their_route() {
        let read = message(Payload::Unread, "cascade=False&tailLines=7&projects=a&projects=b+c&revision=1", "");
        let typed = json!({"name": "web", "cascade": false, "tailLines": 7, "projects": ["a", "b c"], "revision": "1"});
        assert_eq!(read, Ok(typed));
    }

    #[test]
    fn a_doubtful_parameter_is_refused_and_not_guessed() {
        for query in ["cascade=no", "cascade=", "cascade=false&cascade=true", "tailLines=many"] {
            assert_eq!(message(Payload::Unread, query, ""), Err(Code::InvalidArgument), "{query}");
        }
    }

    #[test]
    fn only_the_path_names_the_app() {
        let only_web = Ok(json!({"name": "web"}));
        assert_eq!(message(Payload::Unread, "name=db&applicationName=db&appName=db", ""), only_web);
        assert_eq!(message(Payload::Whole, "", r#"{"name": "db", "appName": "db"}"#), only_web);
        let update = |body| message(Payload::Field("application"), "", body);
        assert_eq!(update("{}"), Ok(json!({"application": {"metadata": {"name": "web"}}})));
        for body in [r#"{"metadata": {"name": "db"}}"#, r#"{"metadata": 1}"#, "[]"] {
            assert_eq!(update(body), Err(Code::InvalidArgument), "{body}");
        }
    }

    #[test]
    fn a_body_may_be_missing_or_loosely_written_but_must_be_an_object() {
        assert_eq!(message(Payload::Whole, "project=a&prune=true", " "), Ok(json!({"name": "web", "project": "a"})));
        let loose = message(Payload::Whole, "", r#"{"dryrun": true, "prune": null, "syncOptions": ["A=b"]}"#);
        assert_eq!(loose, Ok(json!({"name": "web", "dryRun": true, "syncOptions": {"items": ["A=b"]}})));
        for body in ["{", "[]", r#"{"dryRun": true, "dryrun": false}"#] {
            assert_eq!(message(Payload::Whole, "", body), Err(Code::InvalidArgument), "{body}");
        }
    }
}
