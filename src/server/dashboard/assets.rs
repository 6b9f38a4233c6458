//! The dashboard's files, compiled into the binary. They are served as they are written, with no build step.

/// One file of the dashboard.
pub struct Asset {
    pub media_type: &'static str,
    pub body: &'static str,
}

macro_rules! assets {
    ($( $media_type:literal: $($name:literal)*; )*) => {
        &[$($( ($name, Asset { media_type: $media_type, body: include_str!(concat!("assets/", $name)) }), )*)*]
    };
}

static ASSETS: &[(&str, Asset)] = assets! {
    "text/html; charset=utf-8": "index.html" "login.html";
    "image/svg+xml": "icon.svg";
    "text/css; charset=utf-8": "app.css" "detail.css" "graph.css" "list.css" "parts.css" "tabs.css";
    "text/javascript; charset=utf-8":
        "actions.js" "api.js" "app-header.js" "app-page.js" "dialog.js" "diff.js" "dom.js" "events.js" "feed.js"
        "format.js" "graph.js" "history.js" "icons.js" "inspector.js" "list-filter.js" "list-page.js" "list-rows.js"
        "login.js" "logs.js" "main.js" "plan.js" "router.js" "status.js" "stream.js" "sync-dialog.js" "timeline.js"
        "toast.js" "why.js" "widgets.js" "yaml.js";
};

/// The file of this name, such as `app.css`.
pub fn find(name: &str) -> Option<&'static Asset> {
    ASSETS.iter().find(|(known, _)| *known == name).map(|(_, asset)| asset)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_but_the_types_is_served() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/src/server/dashboard/assets");
        for entry in std::fs::read_dir(folder).unwrap() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            let is_for_browsers = !name.ends_with(".d.ts") && !name.starts_with('.');
            assert_eq!(find(&name).is_some(), is_for_browsers, "{name}");
        }
    }

    #[test]
    fn no_script_turns_text_into_markup() {
        for (name, asset) in ASSETS {
            for sink in ["innerHTML", "outerHTML", "insertAdjacentHTML", "document.write"] {
                assert!(!asset.body.contains(sink), "{name} uses {sink}");
            }
        }
    }
}
