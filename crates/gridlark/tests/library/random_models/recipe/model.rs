//! The library's `Model`, with the names of its records, which a simulation does not list.

use std::cell::RefCell;
use std::ops::Deref;
use std::rc::Rc;

use gridlark::{Grid, Value};

#[derive(Clone)]
pub struct Model {
    model: Rc<gridlark::Model>,
    records: Rc<RefCell<Vec<&'static str>>>,
}

impl Model {
    pub(super) fn new(grid: Grid) -> Self {
        Self { model: Rc::new(gridlark::Model::new(grid)), records: Rc::default() }
    }

    pub(super) fn record(&self, name: &'static str, value: impl Value) {
        self.records.borrow_mut().push(name);
        self.model.record(name, value);
    }

    pub fn records(&self) -> Vec<&'static str> {
        self.records.borrow().clone()
    }
}

impl Deref for Model {
    type Target = gridlark::Model;

    fn deref(&self) -> &gridlark::Model {
        &self.model
    }
}
