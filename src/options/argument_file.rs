//! Splitting text into arguments. `@files` have one grammar, and the environment variables a simpler one.

/// Splits an `@file`.
///
/// White space separates arguments. `#` starts a comment, and as in `java` it takes the word that it touches with it.
/// Quotes end at the end of the line. Only inside them does a backslash escape, or continue the line.
pub(crate) fn split_file(contents: &[u8]) -> Vec<Vec<u8>> {
    let is_line_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
    let mut bytes = contents.iter().copied().peekable();
    let mut arguments = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    while let Some(byte) = bytes.next() {
        match (quote, byte) {
            (_, b'\n' | b'\r') | (None, b' ' | b'\t' | b'\x0c') => {
                arguments.extend(word.take());
                quote = None;
            }
            (None, b'#') => {
                word = None;
                bytes.find(is_line_end);
            }
            (None, b'"' | b'\'') => {
                word.get_or_insert_default();
                quote = Some(byte);
            }
            (Some(open), _) if byte == open => quote = None,
            (Some(_), b'\\') if bytes.peek().is_some_and(is_line_end) => {
                while bytes.next_if(u8::is_ascii_whitespace).is_some() {}
            }
            (Some(_), b'\\') => word.get_or_insert_default().extend(bytes.next().map(unescape)),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    arguments.extend(word.filter(|word| !word.is_empty()));
    arguments
}

fn unescape(byte: u8) -> u8 {
    match byte {
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'f' => b'\x0c',
        other => other,
    }
}

/// Splits a variable such as `JAVA_TOOL_OPTIONS`, which has quotes but no escapes. `None` if a quote is unmatched.
pub fn split_words(value: &[u8]) -> Option<Vec<Vec<u8>>> {
    let mut arguments = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut rest = value;
    while let Some((&byte, tail)) = rest.split_first() {
        rest = tail;
        match byte {
            b'"' | b'\'' => {
                let quoted;
                (quoted, rest) = crate::syntax::split_once(rest, byte)?;
                word.get_or_insert_default().extend(quoted);
            }
            _ if byte.is_ascii_whitespace() => arguments.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    arguments.extend(word);
    Some(arguments)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn joined(arguments: Vec<Vec<u8>>) -> String {
        String::from_utf8(arguments.join(&b'|')).unwrap()
    }

    #[test]
    fn files_split_as_in_java() {
        let cases = [
            ("a\r\n\tb  c\r\n", "a|b|c"),
            ("a b#c d\ne # f", "a|e"),
            ("\"a b\"c 'd\"e' \"f#g\"", "a bc|d\"e|f#g"),
            ("\"a\\\r\n   b\\\n  \\ c\"", "ab c"),
            (r#""a\tb\q" a\tb"#, "a\tbq|a\\tb"),
            ("\"a\nb \"c", "a|b|c"),
            ("\"\" é", "|é"),
        ];
        for (file, expected) in cases {
            assert_eq!(joined(split_file(file.as_bytes())), expected, "{file:?}");
        }
    }

    #[test]
    fn variables_have_quotes_but_no_escapes() {
        assert_eq!(joined(split_words(br##" -Da='b c' "\"#d "##).unwrap()), r"-Da=b c|\#d");
        assert_eq!(split_words(b"-Da='b"), None);
    }
}
