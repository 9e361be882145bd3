//! Joining lines into commands.

use pairmq_mqsc::{MAX_COMMAND_BYTES, Script, Statement};

fn statements(text: &str) -> Vec<Statement> {
    let mut script = Script::new();
    let mut statements: Vec<_> = text.split('\n').flat_map(|line| script.feed(line)).collect();
    statements.extend(script.finish());
    statements
}

#[track_caller]
fn assert_joins(text: &str, expected: &[(u64, &str)]) {
    let statements = statements(text);
    let found: Vec<_> = statements.iter().map(|found| (found.line, found.text.as_str())).collect();
    assert_eq!(found, expected);
    assert!(statements.iter().all(|statement| statement.fault.is_none()));
}

#[test]
fn plus_skips_the_next_lines_indent_and_minus_keeps_it() {
    assert_joins("A('x+\n   y') B('x-\n   y')", &[(1, "A('xy') B('x   y')")]);
    assert_joins("A(1+ \t\r\n ,2)", &[(1, "A(1,2)")]);
}

#[test]
fn only_the_last_mark_on_a_line_continues_it() {
    assert_joins("A(+X+) +\nB('1++\n')", &[(1, "A(+X+) B('1+')")]);
}

#[test]
fn comments_and_blank_lines_are_skipped_inside_a_command() {
    assert_joins("\nA +\n* it's X +\n\n* Y\n B\nC", &[(2, "A B"), (7, "C")]);
}

#[test]
fn a_comment_continues_nothing() {
    assert_joins("*A +\nB\n  * C +\nD", &[(2, "B"), (4, "D")]);
}

#[test]
fn an_indented_star_in_a_command_is_data() {
    assert_joins("DIS QL(A+\n *)", &[(1, "DIS QL(A*)")]);
}

#[test]
fn semicolons_end_commands_outside_quotes() {
    assert_joins("A;B ;; * note\nC +\n;", &[(1, "A"), (1, "B"), (2, "C")]);
    assert_joins("A('it''s;+\n;'); B +\nC", &[(1, "A('it''s;;')"), (2, "B C")]);
}

#[test]
fn an_open_quote_does_not_leak_into_the_next_command() {
    assert_joins("A('x\nB;C", &[(1, "A('x"), (2, "B"), (2, "C")]);
}

#[test]
fn end_exit_and_quit_leave() {
    for word in ["END", " exit ", "Quit; B"] {
        assert_joins(&format!("A\n{word}\nC +"), &[(1, "A")]);
    }
    assert_joins("A +\nEND\nB", &[(1, "A END"), (3, "B")]);
}

#[test]
fn a_byte_order_mark_does_not_hide_a_comment() {
    assert_joins("\u{feff}* note\r\n\u{feff}A\r\n", &[(2, "A")]);
}

#[test]
fn a_command_cut_off_by_the_end_of_input_is_not_run() {
    let [cut] = &statements("\nDELETE QL(A) +\n* note\n")[..] else { panic!() };
    assert_eq!(cut.line, 2);
    assert!(cut.parse().unwrap_err().to_string().contains("input ends"));
}

#[test]
fn a_command_over_the_limit_is_refused_whole_and_the_next_one_is_read() {
    let padded = |length: usize| format!("PING{}+\nQMGR\nPING QMGR", " ".repeat(length - 8));
    assert!(statements(&padded(MAX_COMMAND_BYTES))[0].parse().is_ok());

    let [long, next] = &statements(&padded(MAX_COMMAND_BYTES + 1))[..] else { panic!() };
    assert!(long.parse().unwrap_err().to_string().contains("32768"));
    assert_eq!((next.line, next.parse().is_ok()), (3, true));

    let wide = statements(&"€€€€€€€€+\n".repeat(100_000));
    assert!(wide.len() == 1 && wide[0].text.len() <= MAX_COMMAND_BYTES);
}
