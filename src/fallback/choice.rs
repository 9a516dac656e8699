//! Selection of the fallback model.

/// The effort that is also a mode: the model keeps working unattended, and few models support it.
const PERSISTENT_EFFORT: &str = "persistent";

/// The user's fallback model setting.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Choice {
    /// No setting: a fallback model is discovered, but only for a turn that has produced nothing.
    #[default]
    Unset,
    /// `none`: never change model.
    Disabled,
    /// `auto`: discover one.
    Auto,
    /// Use this model.
    Named(String),
}

/// A model that the host advertises.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Candidate {
    /// The model's name.
    pub model: String,
    /// Whether the host recommends it.
    pub is_default: bool,
    /// Whether the host hides it from its model picker.
    pub hidden: bool,
    /// The reasoning efforts that it supports.
    pub efforts: Vec<String>,
    /// Its default reasoning effort.
    pub default_effort: Option<String>,
}

/// A model, and the reasoning effort to run it with.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Selection {
    /// The model's name.
    pub model: String,
    /// The effort, where one is set.
    pub effort: Option<String>,
}

impl Choice {
    /// Parses `none`, `auto` (in any letter case) or a model's name. Blank `text` gives `Unset`.
    pub fn parse(text: &str) -> Self {
        match text.trim() {
            "" => Self::Unset,
            word if word.eq_ignore_ascii_case("none") => Self::Disabled,
            word if word.eq_ignore_ascii_case("auto") => Self::Auto,
            name => Self::Named(name.to_owned()),
        }
    }

    /// The choice for work with an explicit model, which falls back only if the user configured it.
    #[must_use]
    pub fn for_named_model(self) -> Self {
        match self {
            Self::Unset => Self::Disabled,
            chosen => chosen,
        }
    }

    /// The fallback model for `primary`, at the same reasoning effort.
    ///
    /// A model that `catalogue` lists without that effort is never returned. A named model that is
    /// not in `catalogue` is assumed to support it, except for the persistent mode of a listed `primary`.
    pub fn resolve(&self, primary: &Selection, catalogue: &[Candidate]) -> Option<Selection> {
        let find_entry = |model: &str| catalogue.iter().find(|entry| entry.model == model);
        let primary_entry = find_entry(&primary.model);
        let effort =
            (primary.effort.as_deref()).or_else(|| primary_entry?.get_supported_default_effort());
        let entry = match self {
            Self::Disabled => return None,
            Self::Named(name) if *name == primary.model => return None,
            Self::Named(name) => match find_entry(name) {
                Some(entry) => Some(entry).filter(|entry| entry.supports_effort(effort))?,
                None if effort == Some(PERSISTENT_EFFORT) && primary_entry.is_some() => {
                    return None;
                }
                None => {
                    return Some(Selection {
                        model: name.clone(),
                        effort: primary.effort.clone(),
                    });
                }
            },
            Self::Unset | Self::Auto => catalogue
                .iter()
                .filter(|entry| !entry.hidden && entry.model != primary.model)
                .filter(|entry| entry.supports_effort(effort))
                .min_by_key(|entry| !entry.is_default)?,
        };
        // The host cannot unset an effort, so an unset one is set only if the defaults differ.
        let effort = effort.filter(|&effort| {
            primary.effort.is_some() || entry.default_effort.as_deref() != Some(effort)
        });
        Some(Selection {
            model: entry.model.clone(),
            effort: effort.map(str::to_owned),
        })
    }
}

impl Candidate {
    /// `default_effort`, or `None` for a model that does not list it because it does not reason.
    fn get_supported_default_effort(&self) -> Option<&str> {
        (self.default_effort.as_deref()).filter(|&effort| self.supports_effort(Some(effort)))
    }

    /// Whether a turn at `effort` keeps its effort and mode on this model. With no `effort` the
    /// model's default applies, which must not switch persistent mode on.
    fn supports_effort(&self, effort: Option<&str>) -> bool {
        match effort {
            Some(effort) => self.efforts.iter().any(|supported| supported == effort),
            None => self.default_effort.as_deref() != Some(PERSISTENT_EFFORT),
        }
    }
}
