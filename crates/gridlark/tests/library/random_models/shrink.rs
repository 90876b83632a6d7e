//! Makes a failing case smaller, one edit at a time, keeping each edit after which it still fails.

use gridlark::Choices;

use super::recipe::Recipe;

#[derive(Clone)]
pub struct Case {
    pub recipe: Recipe,
    pub choices: Choices,
}

/// Returns a case that no single edit shrinks further, unless `fails` ends the search by returning `None`.
pub fn shrink(case: Case, fails: impl FnMut(&Case) -> Option<bool>) -> Case {
    let mut search = Search { case, fails, has_shrunk: true };
    while std::mem::take(&mut search.has_shrunk) && search.try_every_edit().is_some() {}
    search.case
}

struct Search<Test> {
    /// The smallest so far.
    case: Case,
    fails: Test,
    has_shrunk: bool,
}

impl<Test: FnMut(&Case) -> Option<bool>> Search<Test> {
    /// The edits that save the most time in later attempts come first.
    fn try_every_edit(&mut self) -> Option<()> {
        self.drop_in_chunks(|case| case.recipe.roots(), |case, roots| case.with(case.recipe.without(roots)))?;
        self.drop_in_chunks(Case::each_choice, Case::without_choices)?;
        self.shorten_axes()?;
        self.replace_variables(Recipe::constant_for)?;
        self.replace_variables(Recipe::sources_of)
    }

    /// Returns whether the edited case was kept.
    fn attempt(&mut self, edited: Case) -> Option<bool> {
        let fails = (self.fails)(&edited)?;
        if fails {
            (self.case, self.has_shrunk) = (edited, true);
        }
        Some(fails)
    }

    /// Tries to drop all the items, then each half, each quarter and so on, as delta debugging does.
    fn drop_in_chunks<Item>(
        &mut self,
        items: fn(&Case) -> Vec<Item>,
        without: fn(&Case, &[Item]) -> Case,
    ) -> Option<()> {
        let mut size = items(&self.case).len();
        while size > 0 {
            for chunk in items(&self.case).chunks(size) {
                self.attempt(without(&self.case, chunk))?;
            }
            size = (size / 2).min(items(&self.case).len());
        }
        Some(())
    }

    fn shorten_axes(&mut self) -> Option<()> {
        for axis in 0..self.case.recipe.cells().len() {
            let mut cut = self.case.recipe.cells()[axis] - 1;
            while cut > 0 {
                let cells = self.case.recipe.cells()[axis];
                if cut >= cells || !self.attempt(self.case.with(self.case.recipe.with_cells(axis, cells - cut)))? {
                    cut /= 2;
                }
            }
        }
        Some(())
    }

    /// It goes from the results back to the states, since a late replacement can remove many statements at once.
    fn replace_variables(&mut self, candidates: fn(&Recipe, usize) -> Vec<usize>) -> Option<()> {
        let mut end = usize::MAX;
        while let Some(variable) = self.case.recipe.variable_before(end) {
            for simpler in candidates(&self.case.recipe, variable) {
                if self.attempt(self.case.with(self.case.recipe.replacing(variable, simpler)))? {
                    break;
                }
            }
            end = variable;
        }
        Some(())
    }
}

impl Case {
    fn with(&self, recipe: Recipe) -> Self {
        Self { recipe, choices: self.choices.clone() }
    }

    fn each_choice(&self) -> Vec<String> {
        self.choices.to_string().split_terminator(',').map(str::to_owned).collect()
    }

    fn without_choices(&self, dropped: &[String]) -> Self {
        let kept = Vec::from_iter(self.each_choice().into_iter().filter(|choice| !dropped.contains(choice)));
        Self { recipe: self.recipe.clone(), choices: kept.join(",").parse().unwrap() }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use gridlark::{Device, Program};

    use super::*;
    use crate::random_models::generator::{Family, generate};
    use crate::random_models::recipe::language::prelude::*;

    const CHOICES: &str = "steps_per_pass=2,unroll=2,prefetch=on,ghosts=off,guards=on";

    /// Stands for a compiler that gets `call` wrong when it unrolls rows of five cells or more.
    fn has_fault(case: &Case, call: &str) -> bool {
        case.choices.get("unroll").is_some()
            && case.recipe.cells()[0] >= 5
            && case.recipe.to_rust().contains(call)
            && Program::compile(&case.recipe.build(), Device::reference()).is_ok()
    }

    #[test]
    fn a_random_model_shrinks_to_its_fault() {
        for (family, call) in [
            (Family::Plain, ".sqrt()"),
            (Family::Sparse, ".repeat_at_most("),
            (Family::Implicit, ".sweep("),
            (Family::Columns, ".look_up("),
        ] {
            let draw = |seed| generate(&mut Rng::with_seed(seed), family).recipe;
            let mut cases = (0..100).map(|seed| Case { recipe: draw(seed), choices: CHOICES.parse().unwrap() });
            let case = cases.find(|case| has_fault(case, call)).unwrap();
            let shrunk = shrink(case.clone(), |case| Some(has_fault(case, call)));

            let [before, after] = [&case, &shrunk].map(|case| case.recipe.to_rust());
            assert!(has_fault(&shrunk, call), "{after}");
            assert!(before.lines().count() > 200 && after.lines().count() <= 20, "{after}");
            assert_eq!(shrunk.choices.to_string(), "unroll=2");
            assert_eq!(shrunk.recipe.cells().iter().product::<usize>(), 5);
        }
    }

    /// `u` becomes its sum along a sweep, plus one.
    fn summing() -> Case {
        let recipe = Recipe::record(&[9], || {
            let model = Model::new(Grid::sized());
            let u = model.state("u", model.index(Axis::X).to_real());
            let ways = [Direction::Forwards(Axis::X)].into_iter();
            let sum = model.sweep(ways, model.constant(0.0), |earlier| earlier.at(&[-1]) + u);
            model.update(u, sum + 1.0);
            model.record("most", u.maximum());
        });
        Case { recipe, choices: CHOICES.parse().unwrap() }
    }

    /// Here the fault lies in what the model computes, so the edits must reach the model as well as its text.
    #[test]
    #[allow(clippy::let_and_return, reason = "that is how a closure is printed")]
    fn the_text_is_the_model_that_failed() {
        let after_a_step = |model: &gridlark::Model| {
            let mut simulation = Program::compile(model, Device::reference()).ok()?.start().ok()?;
            simulation.run(1).ok()?;
            simulation.read::<f64>("u").ok()
        };
        let reaches_10 = |case: &Case| after_a_step(&case.recipe.build()).is_some_and(|u| u.iter().any(|&u| u >= 10.0));
        let shrunk = shrink(summing(), |case| Some(reaches_10(case)));

        macro_rules! text_and_model {
            ($model:ident: $($code:tt)+) => {{
                use gridlark::prelude::*;
                $($code)+
                (stringify!($($code)+), $model)
            }};
        }
        let (text, model) = text_and_model! { model:
            let model = Model::new(Grid::new([5]));
            let int1 = model.index(Axis::X);
            let real1 = int1.to_real();
            let real2 = model.state("u", real1);
            let real6 = model.sweep([Direction::Forwards(Axis::X)], model.constant(0.0), |real3| {
                let real4 = real3.at([-1]);
                let real5 = real4 + real2;
                real5
            });
            model.update(real2, real6);
        };
        let without_spaces = |text: &str| String::from_iter(text.split_whitespace());
        assert_eq!(without_spaces(&shrunk.recipe.to_rust()), without_spaces(text));
        assert_eq!(after_a_step(&shrunk.recipe.build()), after_a_step(&model));
        assert_eq!(shrunk.choices.to_string(), "");
    }

    #[test]
    fn a_search_that_is_ended_keeps_what_it_has_gained() {
        let mut attempts = 0..4;
        let shrunk = shrink(summing(), |case| attempts.next().map(|_| has_fault(case, ".sweep(")));
        let text = shrunk.recipe.to_rust();
        assert!(text.contains(".sweep(") && !text.contains("most") && shrunk.recipe.cells() == [9], "{text}");
    }
}
