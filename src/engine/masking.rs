//! Masks what people are shown of an app with the secrets of its spec and its renders.

use super::Engine;
use crate::api::Application;
use crate::base::mask::Masker;
use crate::explain::preview::Preview;
use crate::explain::why::Why;
use crate::source::{self, Rendered};

/// Knows the renders that are kept for the app and these, so make it after any render that the text comes from.
pub fn masker(engine: &Engine, app: &Application, mut renders: Vec<Rendered>) -> Masker {
    let mut sources = app.spec.all_sources().to_vec();
    if let Some(sync) = app.status.operation_state.as_ref().and_then(|state| state.operation.sync.as_ref()) {
        sources.extend_from_slice(sync.all_sources());
        renders.extend(source::parse_manifests(&sync.manifests).map(Rendered::of));
    }
    renders.extend(engine.sources.kept(&app.instance(&engine.config.namespace)));
    renders.sort_by_key(|rendered| rendered.digest);
    renders.dedup_by_key(|rendered| rendered.digest);
    source::masker(&[app.name(), &app.spec.destination.namespace], &sources, &renders)
}

pub fn mask_preview(masker: &Masker, mut preview: Preview) -> Preview {
    let notes = preview.steps.iter_mut().filter_map(|step| step.note.as_mut());
    notes.chain(&mut preview.warnings).for_each(|text| masker.apply(text));
    for diff in &mut preview.diffs {
        diff.note.iter_mut().chain([&mut diff.patch]).for_each(|text| masker.apply(text));
        diff.fields.iter_mut().flat_map(|it| [&mut it.live, &mut it.desired]).for_each(|it| masker.tree(it));
    }
    preview
}

/// An answer quotes Events and pod logs, which no one has masked yet.
pub fn mask_why(masker: &Masker, mut why: Why) -> Why {
    let evidence = why.evidence.iter_mut().flat_map(|it| it.lines.iter_mut().chain([&mut it.text]));
    let advice = why.next.iter_mut().map(|step| &mut step.text);
    evidence.chain(advice).chain([&mut why.summary]).for_each(|text| masker.apply(text));
    why
}
