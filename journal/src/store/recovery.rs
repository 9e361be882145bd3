//! Opens a store: judges what replay found, and only then repairs. A damaged store is never changed.

use super::folder::{Folder, NEW_SEGMENT, segment_name, segment_number};
use super::format::{Place, SegmentNumber};
use super::geometry::Geometry;
use super::replay::Replay;
use super::upkeep::Upkeep;
use super::{Error, Opening, Options, Position, Result, Store, identity};
use crate::disk::{AlignedBuffer, BLOCK_BYTES, Disk};
use std::collections::BTreeSet;

pub type Files = BTreeSet<SegmentNumber>;
type Damage = (Place, &'static str);

pub const MISSING: &str = "the file is missing";
pub const BAD_BEFORE_GOOD: &str = "a bad batch comes before a good one";

pub fn open<D: Disk>(
    mut folder: Folder<D>,
    options: Options,
    opening: Opening,
    on_synced: Box<dyn FnMut(Position) + Send>,
) -> Result<Store<D>> {
    let listing = folder.list()?;
    let (identity, geometry) = identity::read(&mut folder, &listing)?;
    let files = segment_files(&folder, &listing, geometry)?;
    let synced = match opening {
        Opening::Cold => None,
        Opening::Restart(position) => Some(Place::from_number(position.get())),
    };
    let replay = Replay::run(&mut folder, &identity, &files, synced)?;
    let (end, retired) = judge(&folder, &replay, &files, synced)?;

    folder.sync_folder()?;
    cut_tail(&mut folder, &replay, &files, end)?;
    folder.remove(NEW_SEGMENT)?;

    let mut index = replay.index;
    files.range(end.segment..).skip(1).for_each(|&spare| index.remove_segment(spare));
    let mut upkeep = Upkeep::default();
    let is_half_done = |offset: u32| (1..geometry.segment_bytes).contains(&(offset as usize));
    let mut progresses = index.segments().values().map(|usage| usage.progress);
    upkeep.victim = progresses
        .find(|progress| is_half_done(progress.offset.get()))
        .map(|progress| progress.segment.get());
    let mut store = Store {
        folder,
        identity,
        geometry,
        index,
        end,
        last_file: files.last().copied().unwrap_or(end.segment),
        standing_room_bytes: options.room_bytes,
        upkeep,
        on_synced,
        spare_frame: super::Batch::new(),
        spare_span: Default::default(),
        is_poisoned: false,
    };
    (store.on_synced)(Position::of(end));
    retired.into_iter().try_for_each(|segment| store.recycle(segment))?;
    Ok(store)
}

/// The end of the log, and the segments that are still to be recycled.
pub fn judge<D: Disk>(
    folder: &Folder<D>,
    replay: &Replay,
    files: &Files,
    synced: Option<Place>,
) -> Result<(Place, Vec<SegmentNumber>)> {
    let damaged = |(place, problem)| folder.damaged(place, problem);
    Ok((find_end(replay, files, synced).map_err(damaged)?, find_retired(replay).map_err(damaged)?))
}

pub fn segment_files<D: Disk>(
    folder: &Folder<D>,
    listing: &[(String, u64)],
    geometry: Geometry,
) -> Result<Files> {
    let mut files = Files::new();
    for (name, length) in listing {
        let Some(segment) = segment_number(name) else { continue };
        if *length != geometry.segments(1) {
            let offset = geometry.segments(1).min(*length);
            return Err(Error::Damaged {
                path: folder.0.path(name),
                offset,
                problem: "the file has the wrong length",
            });
        }
        files.insert(segment);
    }
    Ok(files)
}

/// The decision table. Its result is the end of the last whole batch.
fn find_end(
    replay: &Replay,
    files: &Files,
    synced: Option<Place>,
) -> std::result::Result<Place, Damage> {
    let Some(stop) = replay.stop else {
        // A segment is filled only once it has a successor.
        let successor = files.last().map_or(1, |last| last.saturating_add(1));
        return Err((
            Place::new(synced.map_or(0, |synced| synced.segment).max(successor), 0),
            MISSING,
        ));
    };
    let end = replay.unfinished.first().copied().unwrap_or(stop);
    // A frame is begun only after the one before it is synced.
    let is_followed = replay.headers_from_stop.last().is_some_and(|&last| last > stop);
    match (synced, missing_segment(&replay.listed, files)) {
        (None, _) if is_followed => Err((stop, BAD_BEFORE_GOOD)),
        (Some(synced), _) if stop < synced => Err((stop, "a batch that was synced is bad")),
        (_, Some(segment)) => Err((Place::new(segment, 0), MISSING)),
        (None, None) if replay.listed.is_empty() => Err((stop, "the first batch is bad")),
        (Some(synced), None) if end != synced || replay.listed.is_empty() => {
            Err((synced, "no batch ends at the synced position"))
        }
        (_, None) => Ok(end),
    }
}

/// The listed segments must exist, and so must every later one up to the last file. The newest gap is the one to
/// report, since it may have held the list that excuses the others.
pub fn missing_segment(listed: &[SegmentNumber], files: &Files) -> Option<SegmentNumber> {
    let unlisted = listed.last().copied().unwrap_or(1)..*files.last()?;
    listed.iter().copied().chain(unlisted).rfind(|segment| !files.contains(segment))
}

/// The segments that the last list leaves out, but which a crash kept from being recycled.
fn find_retired(replay: &Replay) -> std::result::Result<Vec<SegmentNumber>, Damage> {
    let older = replay.index.segments().range(..replay.listed.last().copied().unwrap_or(0));
    older
        .filter(|(segment, _)| replay.listed.binary_search(segment).is_err())
        .map(|(&segment, usage)| match usage.live_bytes {
            0 => Ok(segment),
            _ => Err((
                Place::new(segment, 0),
                "the file was retired, and would bring back deleted values",
            )),
        })
        .collect()
}

/// Makes everything before `end` durable, and erases the header of every frame after it.
fn cut_tail<D: Disk>(
    folder: &mut Folder<D>,
    replay: &Replay,
    files: &Files,
    end: Place,
) -> Result<()> {
    let mut headers: BTreeSet<Place> =
        replay.unfinished.iter().chain(&replay.headers_from_stop).copied().collect();
    headers.extend(replay.stop);

    // A dead process's last write may be unsynced. It was the last frame seen, or erased the header after that one.
    let last_segment = headers.last().map_or(end.segment, |last| last.segment);
    for &segment in files.range(end.segment - 1..=last_segment.saturating_add(1)) {
        folder.sync(&segment_name(segment))?;
    }
    // The newest goes first, so that a crash here never leaves a bad frame before a good one.
    let zeros = AlignedBuffer::zeroed(BLOCK_BYTES);
    (headers.iter().rev()).try_for_each(|place| {
        folder.write_and_sync(&segment_name(place.segment), place.offset as usize, &zeros)
    })
}
