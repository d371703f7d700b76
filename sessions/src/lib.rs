//! Ready-made kinds of session for lenore.
