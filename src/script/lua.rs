//! Runs a Lua health check in a fresh interpreter. Its time is limited by the process around it.

use mlua::chunk::ChunkMode;
use mlua::{Function, Lua, LuaOptions, StdLib, Table, Value as LuaValue};
use serde_json::Value;

use super::{LuaHealth, ScriptError};
use crate::base::text::shorten;

const MAX_MEMORY_MIB: usize = 48;
const MAX_TEXT_BYTES: usize = 16 << 10;

/// What the script makes of the object. `open_libs` adds `string`, `math`, `coroutine` and the clock of `os`.
pub fn health(script: &str, open_libs: bool, object: &Value) -> Result<Option<LuaHealth>, ScriptError> {
    let lua = interpreter(open_libs, object).map_err(explain)?;
    match compile(&lua, script).and_then(|check| check.call::<LuaValue>(())).map_err(explain)? {
        LuaValue::Nil => Ok(None),
        LuaValue::Table(table) => read_health(&table).map_err(explain),
        other => {
            let kind = if other.is_integer() { "number" } else { other.type_name() };
            Err(ScriptError::Failed(format!("expect table output from Lua script, not {kind}")))
        }
    }
}

fn interpreter(open_libs: bool, object: &Value) -> mlua::Result<Lua> {
    let libraries = StdLib::TABLE | StdLib::STRING | StdLib::MATH | StdLib::OS | StdLib::COROUTINE;
    let lua = Lua::new_with(libraries, LuaOptions::default())?;
    lua.load(include_str!("prelude.lua")).set_name("=built-in").call::<()>(open_libs)?;
    lua.globals().raw_set("obj", to_lua(&lua, object)?)?;
    lua.globals().raw_set("actionParams", lua.create_table()?)?;
    lua.set_memory_limit(MAX_MEMORY_MIB << 20)?;
    Ok(lua)
}

fn compile(lua: &Lua, script: &str) -> mlua::Result<Function> {
    let script = script.trim_start_matches('\u{feff}');
    let load = |source: &str| lua.load(source).set_name("=health.lua").set_mode(ChunkMode::Text).into_function();
    match load(script) {
        Err(mlua::Error::SyntaxError { message, .. }) if message.contains("invalid escape sequence") => {
            load(&without_unknown_escapes(script))
        }
        other => other,
    }
}

/// Lua 5.1 reads an unknown escape such as `\.` as the character itself, where 5.2 refuses it.
fn without_unknown_escapes(script: &str) -> String {
    let mut source = String::with_capacity(script.len());
    let mut characters = script.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            source.push(character);
        } else if let Some(escaped) = characters.next() {
            if escaped.is_ascii_digit() || "abfnrtv\\\"'\n\r".contains(escaped) {
                source.push('\\');
            }
            source.push(escaped);
        }
    }
    source
}

/// Numbers become doubles, null fields are absent, and null items are dropped.
fn to_lua(lua: &Lua, value: &Value) -> mlua::Result<LuaValue> {
    Ok(match value {
        Value::Null => LuaValue::Nil,
        Value::Bool(flag) => LuaValue::Boolean(*flag),
        Value::Number(number) => number.as_f64().map_or(LuaValue::Nil, LuaValue::Number),
        Value::String(text) => LuaValue::String(lua.create_string(text)?),
        Value::Array(items) => {
            let table = lua.create_table()?;
            for item in items.iter().filter(|item| !item.is_null()) {
                table.raw_push(to_lua(lua, item)?)?;
            }
            LuaValue::Table(table)
        }
        Value::Object(fields) => {
            let table = lua.create_table()?;
            for (name, field) in fields {
                table.raw_set(name.as_str(), to_lua(lua, field)?)?;
            }
            LuaValue::Table(table)
        }
    })
}

/// Argo CD passes the table through Go's JSON, which ignores the case of field names.
fn read_health(table: &Table) -> mlua::Result<Option<LuaHealth>> {
    if table.is_empty() || table.raw_len() > 0 {
        return Ok(None);
    }
    let mut health = LuaHealth::default();
    for entry in table.pairs::<LuaValue, LuaValue>() {
        let (name, value) = entry?;
        let field = match name.as_string().map(|name| name.to_string_lossy().to_lowercase()).as_deref() {
            Some("status") => &mut health.status,
            Some("message") => &mut health.message,
            _ => continue,
        };
        let Some(text) = value.as_string() else { return Ok(None) };
        *field = shortened(text.to_string_lossy());
    }
    Ok(Some(health))
}

fn explain(error: mlua::Error) -> ScriptError {
    match error {
        mlua::Error::SyntaxError { message, .. } => ScriptError::Invalid(shortened(message)),
        mlua::Error::MemoryError(_) => {
            ScriptError::Limit(format!("the script needs more than {MAX_MEMORY_MIB} MiB of memory"))
        }
        mlua::Error::RuntimeError(message) => {
            let cause = message.split("\nstack traceback:").next().unwrap_or_default();
            ScriptError::Failed(shortened(format!("{cause}{}", library_hint(cause))))
        }
        other => ScriptError::Failed(shortened(other.to_string())),
    }
}

fn library_hint(cause: &str) -> &'static str {
    let names_library = ["global 'string'", "global 'math'", "global 'os'"].iter().any(|name| cause.contains(name));
    let calls_string_method = cause.contains("attempt to index") && cause.contains("a string value");
    if names_library || calls_string_method { "; string, math and os need useOpenLibs for this kind" } else { "" }
}

fn shortened(mut text: String) -> String {
    shorten(&mut text, MAX_TEXT_BYTES);
    text
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn run(script: &str, open_libs: bool) -> Result<Option<LuaHealth>, ScriptError> {
        let object = json!({"count": 3, "none": null, "list": ["a", null, "b"], "map": {"c": 1, "a": 2, "b": 3}});
        health(script, open_libs, &object)
    }

    fn evaluate(expression: &str, open_libs: bool) -> String {
        run(&format!("return {{message = tostring({expression})}}"), open_libs).unwrap().unwrap().message
    }

    #[test]
    fn a_script_sees_the_object_without_nulls() {
        let script =
            "\u{feff}hs = {Status = 'Healthy'}\r\nhs.message = obj.count .. table.concat(obj.list)\r\nreturn hs";
        assert_eq!(run(script, false), Ok(Some(LuaHealth { status: "Healthy".into(), message: "3ab".into() })));
        assert_eq!(evaluate("obj.none == nil and next(actionParams) == nil", false), "true");
    }

    #[test]
    fn some_results_mean_no_health_and_other_types_are_errors() {
        for script in ["", "return nil", "return {}", "return {'Healthy'}", "return {status = 'Healthy', message = 1}"]
        {
            assert_eq!(run(script, false), Ok(None), "{script}");
        }
        assert_eq!(run("return {other = 1}", false), Ok(Some(LuaHealth::default())));
        assert_eq!(run("return 1", false).unwrap_err().to_string(), "expect table output from Lua script, not number");
    }

    #[test]
    fn errors_give_the_line_and_no_traceback() {
        assert!(matches!(run("\nif", false), Err(ScriptError::Invalid(text)) if text.starts_with("health.lua:2:")));
        assert_eq!(run("\nerror('no')", false), Err(ScriptError::Failed("health.lua:2: no".into())));
    }

    #[test]
    fn the_dialect_has_goto_and_what_lua_51_had() {
        assert_eq!(run("goto done; error('no'); ::done:: return nil", false), Ok(None));
        assert_eq!(evaluate("table.getn(obj.list) + table.maxn({[5] = 1}) + unpack({1})", false), "8");
        assert_eq!(evaluate("math.mod(7, 4) + math.log10(100) + loadstring('return 1')()", true), "6");
        assert_eq!(evaluate(r"'a\.b\\.\n'", false), "a.b\\.\n");
    }

    #[test]
    fn pairs_goes_in_key_order() {
        let script = "local s = '' for k, v in pairs(obj.map) do s = s .. k .. v end return {message = s}";
        assert_eq!(run(script, false).unwrap().unwrap().message, "a2b3c1");
    }

    #[test]
    fn string_math_and_os_need_open_libs() {
        for call in ["string.upper('a')", "obj.list[1]:upper()", "math.floor(1)", "os.time()"] {
            let script = format!("local _ = {call}");
            assert_eq!(run(&script, true), Ok(None), "{call}");
            assert!(run(&script, false).unwrap_err().to_string().contains("useOpenLibs"), "{call}");
        }
        assert_eq!(evaluate("require('os').date('!%Y', 0)", false), "1970");
    }

    #[test]
    fn even_open_libs_offer_no_files_programs_environment_or_bytecode() {
        let absent = "io or debug or dofile or loadfile or os.execute or os.exit or os.remove or package.loadlib";
        assert_eq!(evaluate(absent, true), "nil");
        assert_eq!(evaluate("os.getenv('PATH') or require('os').execute or string.dump", true), "nil");
        assert!(evaluate(r"select(2, load('\27Lua'))", true).contains("attempt to load a binary chunk"));
        assert!(matches!(run("require('io')", true), Err(ScriptError::Failed(_))));
    }

    #[test]
    fn memory_and_messages_are_bounded() {
        assert!(matches!(run("local s = 'x' for _ = 1, 28 do s = s .. s end", false), Err(ScriptError::Limit(_))));
        assert_eq!(evaluate("string.rep('x', 100000)", true).len(), MAX_TEXT_BYTES);
    }
}
