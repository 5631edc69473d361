//! Writes JSON records with the same fields as a header and a row each.

use std::io::Write;

use super::json::{LONGEST_ROW, new_line, write_inline};
use super::tape::Value;

/// Stands between the number of rows and the names of the columns.
pub const TABLE_HEADER: &str = " records with the fields ";

fn is_record(value: Value<'_>) -> bool {
    value.is_object() && value.children().next().is_some()
}

/// Writes nothing unless `array` holds several short records with the same fields.
pub fn write_table(array: Value<'_>, depth: usize, out: &mut Vec<u8>) -> bool {
    let Some(first) = array.children().next().filter(|&first| is_record(first)) else {
        return false;
    };
    let (start, count) = (out.len(), array.children().count());
    if count < 2 {
        return false;
    }
    let _ = write!(out, "[{count}{TABLE_HEADER}");
    let fits = write_header(first, out)
        && array.children().all(|record| {
            new_line(depth + 1, out);
            write_row(record, first, depth, out)
        });
    close_table(fits, start, out)
}

/// Writes nothing unless `array` holds several lists of records with the same fields. They become
/// one table, whose first column numbers the lists.
pub fn write_lists(array: Value<'_>, depth: usize, out: &mut Vec<u8>) -> bool {
    let is_list = |value: Value<'_>| value.raw()[0] == b'[' && value.children().next().is_some();
    let records = || array.children().flat_map(Value::children);
    let first = records().next().filter(|&first| is_record(first));
    let Some(first) = first.filter(|_| is_list(array) && array.children().all(is_list)) else {
        return false;
    };
    let (start, lists) = (out.len(), array.children().count());
    let _ = write!(out, "[{lists} lists, in all {}{TABLE_HEADER}(list),", records().count());
    let fits = write_header(first, out)
        && array.children().zip(1..).all(|(list, number)| {
            // A list's further rows stand under its first, so that a digest keeps them together.
            list.children().enumerate().all(|(row, record)| {
                new_line(depth + 1 + usize::from(row > 0), out);
                let _ = write!(out, "{number},");
                write_row(record, first, depth + 8, out)
            })
        });
    close_table(fits, start, out)
}

fn write_header(model: Value<'_>, out: &mut Vec<u8>) -> bool {
    let fits = write_columns(model, &mut Vec::new(), out.len() + LONGEST_ROW, out);
    out.pop();
    out.push(b':');
    fits
}

fn write_row(record: Value<'_>, model: Value<'_>, margin: usize, out: &mut Vec<u8>) -> bool {
    let start = out.len();
    write_cells(record, model, out)
        && out.pop().is_some()
        && out.len() - start < LONGEST_ROW - margin - 3
}

fn close_table(fits: bool, start: usize, out: &mut Vec<u8>) -> bool {
    out.push(b']');
    if !fits {
        out.truncate(start);
    }
    fits
}

/// A nested record's fields become columns such as `"price"."net"`.
fn write_columns(record: Value<'_>, path: &mut Vec<u8>, limit: usize, out: &mut Vec<u8>) -> bool {
    record.fields().all(|(key, value)| {
        let outer = path.len();
        write_inline(key, path);
        if is_record(value) {
            path.push(b'.');
            write_columns(value, path, limit, out);
        } else {
            out.extend_from_slice(path);
            out.push(b',');
        }
        path.truncate(outer);
        out.len() < limit
    })
}

/// Whether `record` has the fields of `model`.
fn write_cells(record: Value<'_>, model: Value<'_>, out: &mut Vec<u8>) -> bool {
    let mut fields = record.fields();
    record.is_object()
        && model.fields().all(|(column, nested)| match fields.next() {
            Some((key, _)) if key.raw() != column.raw() => false,
            Some((_, value)) if is_record(nested) => write_cells(value, nested, out),
            Some((_, value)) if value.raw().len() <= 2 * LONGEST_ROW => {
                write_inline(value, out);
                out.push(b',');
                true
            }
            _ => false,
        })
        && fields.next().is_none()
}
