//! The compiler's names for types and handlers, cut down to what a reader of a report needs.

/// `chat::room::Room<T>::say` becomes `Room::say`. A name in plain words is left as it is.
pub(crate) fn brief(name: &str) -> String {
    if name.contains(['`', '"']) || !name.contains("::") {
        return name.into();
    }
    if name.starts_with("fn(") || name.starts_with("for<") {
        return "a function pointer".into();
    }
    let name = without_generics(name);
    match name.split_once("::{{closure}}") {
        Some((function, _)) => format!("a closure in {}", without_modules(function)),
        None => name.split_inclusive([' ', '(', '[', '&']).map(without_modules).collect(),
    }
}

/// Also reduces `<Type as Trait>` and `<impl Trait for Type>` to the type.
fn without_generics(name: &str) -> String {
    let (mut text, mut opened) = (String::new(), Vec::new());
    for character in name.chars() {
        match character {
            '<' => opened.push(text.len()),
            '>' if !text.ends_with('-') => {
                let inside = text.split_off(opened.pop().unwrap_or(text.len()));
                if !text.ends_with(|last: char| last.is_alphanumeric() || last == '_') {
                    let subject = inside.split(" as ").next();
                    text.extend(subject.and_then(|subject| subject.rsplit(' ').next()));
                }
            }
            _ => text.push(character),
        }
    }
    text
}

/// The path from its last type on, or else its last segment.
fn without_modules(path: &str) -> &str {
    let mut tails = path.rmatch_indices("::").map(|(at, _)| &path[at + 2..]).peekable();
    let last = tails.peek().copied().unwrap_or(path);
    tails.find(|tail| tail.starts_with(char::is_uppercase)).unwrap_or(last)
}

#[cfg(test)]
mod tests {
    use super::brief;
    use std::any::{type_name, type_name_of_val};

    #[derive(Default)]
    struct Room<T>(T);

    impl<T> Room<T> {
        fn say() -> impl Fn() {
            || ()
        }
    }

    #[test]
    fn a_name_keeps_its_type_and_method() {
        type Nested = Room<Vec<fn() -> String>>;
        assert_eq!(brief(type_name::<Nested>()), "Room");
        assert_eq!(brief(type_name::<(Nested, &String)>()), "(Room, &String)");
        assert_eq!(brief(type_name_of_val(&Nested::say)), "Room::say");
        assert_eq!(brief(type_name_of_val(&Nested::default)), "Room::default");
        assert_eq!(brief(type_name_of_val(&Nested::say())), "a closure in Room::say");
        assert_eq!(brief(type_name_of_val(&brief)), "brief");
        assert_eq!(brief(type_name::<fn(&mut Nested)>()), "a function pointer");
        assert_eq!(brief("chat::web::<impl chat::Room<T>>::say"), "Room::say");
    }

    #[test]
    fn plain_words_stay() {
        for name in ["()", "a <named> event", "its `put` at a.rs:1:2", "its post of \"a::b\""] {
            assert_eq!(brief(name), name);
        }
    }
}
