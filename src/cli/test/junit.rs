//! The report that CI services read: JUnit's XML, with a test case for each job.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use spvray_report::diagnostic::plain;

use super::Case;

pub fn report(cases: &[Case], seconds: f64) -> Vec<u8> {
    let errors = cases.iter().filter(|case| case.run.is_err()).count();
    let failures = cases.iter().filter(|case| !case.passed()).count() - errors;
    let totals = [
        ("name", "spvray".into()),
        ("tests", cases.len().to_string()),
        ("failures", failures.to_string()),
        ("errors", errors.to_string()),
        ("time", format!("{seconds:.3}")),
    ];
    let totals = || totals.iter().map(|(key, value)| (*key, value.as_str()));
    let mut xml = Writer::new_with_indent(Vec::new(), b' ', 2);
    let written = xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None))).and_then(|()| {
        xml.create_element("testsuites").with_attributes(totals()).write_inner_content(|xml| {
            let suite = xml.create_element("testsuite").with_attributes(totals());
            suite.write_inner_content(|xml| cases.iter().try_for_each(|case| test_case(xml, case))).map(drop)
        })
    });
    written.expect("a vector takes any bytes").get_mut().push(b'\n');
    xml.into_inner()
}

fn test_case(xml: &mut Writer<Vec<u8>>, case: &Case) -> io::Result<()> {
    let path = legal(&case.name);
    let (folder, name) = path.rsplit_once('/').unwrap_or((".", &path));
    let time = format!("{:.3}", case.seconds);
    let attributes = [("classname", folder), ("name", name), ("file", &path), ("time", &time)];
    let element = xml.create_element("testcase").with_attributes(attributes).write_inner_content(|xml| {
        if let Some((element, kind, message)) = cause(case) {
            let details = plain(&case.details().join("\n"));
            let message = legal(message.lines().next().unwrap_or_default());
            let element = xml.create_element(element).with_attributes([("type", kind), ("message", &message)]);
            element.write_text_content(BytesText::new(&legal(&details)))?;
        }
        // GitLab and Jenkins show the files that are named in this way.
        let attachments = case.pictures.iter().map(|path| format!("[[ATTACHMENT|{}]]", path.display()));
        let output: Vec<_> = case.printed().chain(attachments).collect();
        if !output.is_empty() {
            xml.create_element("system-out").write_text_content(BytesText::new(&legal(&output.join("\n"))))?;
        }
        Ok(())
    });
    element.map(drop)
}

/// The element, type and message for the first thing that went wrong.
fn cause(case: &Case) -> Option<(&str, &str, String)> {
    match &case.run {
        Err(error) => Some(("error", "input", error.to_string())),
        Ok(run) => match run.unexpected().next() {
            Some(finding) => Some(("failure", finding.kind.name(), finding.message.clone())),
            None => run.failures().into_iter().next().map(|failure| ("failure", "expectation", failure)),
        },
    }
}

/// XML 1.0 has no way to write these characters, even escaped (section 2.2).
fn legal(text: &str) -> String {
    text.replace(
        |c| matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}'),
        "\u{fffd}",
    )
}
