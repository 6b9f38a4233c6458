//! Reading YAML that holds secrets. An error names the key, and never quotes a value.

use serde_json::Value;

use crate::manifest::yaml;

/// Looks up `$key` or `$secret:key`.
pub type Resolve<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A mapping in a key of `argocd-cm`. Missing, null and empty values are the same.
pub struct Fields<'a> {
    setting: &'static str,
    value: Value,
    resolve: Resolve<'a>,
}

impl<'a> Fields<'a> {
    pub fn parse(setting: &'static str, text: &str, resolve: Resolve<'a>) -> Result<Self, String> {
        // The parser's error is dropped, since it can quote the client's secret.
        let value = yaml::parse(text).ok().filter(|value| value.is_object() || value.is_null());
        let value = value.ok_or_else(|| format!("{setting} in argocd-cm is not a YAML mapping; correct it"))?;
        Ok(Self { setting, value, resolve })
    }

    /// A mapping further down in the same setting.
    pub fn within(&self, value: &Value) -> Self {
        Self { setting: self.setting, value: value.clone(), resolve: self.resolve }
    }

    pub fn is_empty(&self) -> bool {
        self.value.is_null()
    }

    pub fn get(&self, key: &str) -> &Value {
        &self.value[key]
    }

    pub fn fault(&self, key: &str, problem: &str) -> String {
        format!("{} in argocd-cm: {key} {problem}", self.setting)
    }

    pub fn text(&self, key: &str) -> Result<Option<String>, String> {
        self.scalar(key, self.get(key))
    }

    pub fn required(&self, key: &str) -> Result<String, String> {
        self.text(key)?.ok_or_else(|| self.fault(key, "is missing; add it"))
    }

    pub fn flag(&self, key: &str) -> Result<bool, String> {
        match self.text(key)?.as_deref() {
            None | Some("false") => Ok(false),
            Some("true") => Ok(true),
            Some(_) => Err(self.fault(key, "must be true or false")),
        }
    }

    pub fn list(&self, key: &str) -> Result<Vec<String>, String> {
        match self.get(key) {
            Value::Null => Ok(Vec::new()),
            Value::Array(items) => items.iter().filter_map(|item| self.scalar(key, item).transpose()).collect(),
            _ => Err(self.fault(key, "must be a list")),
        }
    }

    fn scalar(&self, key: &str, value: &Value) -> Result<Option<String>, String> {
        let text = match value {
            Value::Null => return Ok(None),
            Value::String(text) if text.starts_with('$') => self.referred(key, text.trim())?,
            Value::String(text) => text.clone(),
            Value::Bool(_) | Value::Number(_) => value.to_string(),
            _ => return Err(self.fault(key, "must be text")),
        };
        Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty()))
    }

    /// Dex also takes `${NAME}`, from its environment. Here that is the key `NAME` of `argocd-secret`.
    fn referred(&self, key: &str, reference: &str) -> Result<String, String> {
        let braced = reference.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
        let reference = braced.map_or_else(|| reference.to_owned(), |name| format!("${name}"));
        let problem = "refers to a value that was not found; put $KEY under KEY in argocd-secret, and $SECRET:KEY in \
                       a Secret with the label app.kubernetes.io/part-of: argocd (environment variables are not read)";
        (self.resolve)(&reference).ok_or_else(|| self.fault(key, problem))
    }
}
