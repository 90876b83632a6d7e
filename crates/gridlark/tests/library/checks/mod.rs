//! A run that has gone wrong says so, in the same words on every device.

mod finite;
mod limits;
mod slips;

use gridlark::Error;

/// The step, the message, the point and the line of a broken requirement.
type Complaint = (u64, String, Vec<usize>, Option<u32>);

#[track_caller]
fn complaint_of<T: std::fmt::Debug>(outcome: gridlark::Result<T>) -> Complaint {
    match outcome {
        Err(Error::Requirement { step, message, point, location, .. }) => {
            (step, message, point, location.map(|it| it.line()))
        }
        other => panic!("{other:?}"),
    }
}
