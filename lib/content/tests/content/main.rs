mod fixture;
mod headers;
mod messages;
mod properties;
mod reports;
mod rubbish;
mod selectors;
mod text;
