//! Places: members, swizzles, subscripts, `*` and `&`, and what may be assigned to.

use super::Checker;
use crate::ast::{self, BinaryOp, Ident};
use crate::diagnostic::Diagnostic;
use crate::sema::record::Field;
use crate::sema::tree::{Expr, ExprKind};
use crate::sema::types::{Kind, Length, Ty};
use crate::source::Span;
use crate::warning::Warning;

/// The lanes that `name` picks from a vector of `count` lanes, or what is wrong with it.
fn swizzle(name: &str, count: u8) -> Result<Vec<u8>, String> {
    let half = count.div_ceil(2);
    let (letters, set) = match name {
        "lo" => return Ok((0..half).collect()),
        "hi" => return Ok((half..half * 2).collect()),
        "even" => return Ok((0..half).map(|lane| lane * 2).collect()),
        "odd" => return Ok((0..half).map(|lane| lane * 2 + 1).collect()),
        _ if name.len() > 1 && name.starts_with(['s', 'S']) => (&name[1..], "0123456789"),
        _ if name.starts_with(['r', 'g', 'b', 'a']) => (name, "rgba"),
        _ => (name, "xyzw"),
    };
    let lane = |letter: char| match set.find(letter) {
        Some(lane) if lane < count.into() => Ok(lane as u8),
        Some(_) => Err(format!("it has {count} lanes, and '{letter}' is not one of them")),
        None if "xyzwrgba".contains(letter) && letters == name => {
            Err("a swizzle cannot mix 'xyzw' with 'rgba'".to_owned())
        }
        None => Err("lanes are named 'xyzw', 'rgba', 's0' to 's3', 'lo', 'hi', 'even' and 'odd'".to_owned()),
    };
    let lanes = letters.chars().map(lane).collect::<Result<Vec<_>, _>>()?;
    if lanes.len() > 4 { Err("a vector has at most 4 lanes".to_owned()) } else { Ok(lanes) }
}

impl Checker<'_> {
    pub(super) fn member(&mut self, base: &ast::Expr, name: Ident, arrow: bool, span: Span) -> Expr {
        let mut base = self.expr(base);
        let is_indirect = base.ty.is_pointer() || arrow && base.ty.is_array();
        if is_indirect != arrow && !base.is_error() {
            let (is, fix) = if arrow { ("is not", ".") } else { ("is", "->") };
            self.error(name.span, format!("'{}' {is} a pointer; did you mean to use '{fix}'?", self.show(base.ty)));
        }
        if is_indirect {
            base = self.dereference(base, span);
        }
        let whole = base.ty;
        if let Kind::Vector(scalar, count) = whole.kind {
            let text = self.name(name.symbol);
            return match swizzle(&text, count) {
                Ok(lanes) => {
                    let ty = Ty::with_lanes(scalar, lanes.len() as u8);
                    Expr::new(ExprKind::Swizzle(Box::new(base), lanes), ty, span)
                }
                Err(why) => self.invalid(
                    name.span,
                    format!("'{}' has no component '{text}': {why}", self.show(whole.unqualified())),
                ),
            };
        }
        let Some(field) = self.field(whole, name) else { return Expr::error(span) };
        let kind = match field.bits {
            Some(bits) => ExprKind::BitField(Box::new(base), field.offset, bits),
            None => ExprKind::Member(Box::new(base), field.offset),
        };
        Expr::new(kind, field.ty.qualified_like(whole), span)
    }

    /// A member, with its offset in `record` even if it lies in an anonymous member.
    pub(super) fn field(&mut self, record: Ty, name: Ident) -> Option<Field> {
        let mut field = Field { name: None, ty: record, offset: 0, bits: None, span: name.span };
        for index in self.member_path(record, name)? {
            let inner = self.program.types.record(field.ty)?.fields[index];
            field = Field { offset: field.offset.saturating_add(inner.offset), ..inner };
        }
        Some(field)
    }

    /// The fields that lead to a member: more than one if it lies in an anonymous member.
    pub(super) fn member_path(&mut self, ty: Ty, name: Ident) -> Option<Vec<usize>> {
        let types = &self.program.types;
        let (mut path, mut inner) = (Vec::new(), ty);
        while let Some((record, &index)) =
            types.record(inner).and_then(|record| Some((record, record.names.get(&name.symbol)?)))
        {
            path.push(index);
            inner = record.fields[index].ty;
            if record.fields[index].name.is_some() {
                return Some(path);
            }
        }
        let (text, shown) = (self.name(name.symbol), self.show(ty.unqualified()));
        let error = |message: String| Diagnostic::error(name.span, message);
        self.report(match types.record(ty) {
            _ if ty.is_error() => return None,
            None => error(format!("no member named '{text}' in '{shown}', which is not a struct, union or vector")),
            Some(record) if record.layout.is_none() => {
                error(format!("no member named '{text}' in incomplete type '{shown}'"))
                    .note_at(record.span, "it is declared here")
            }
            Some(record) => {
                let names = record.names.keys().filter(|_| !self.has_stopped).map(|&name| self.session.name(name));
                error(format!("no member named '{text}' in '{shown}'")).suggest(&text, names)
            }
        });
        None
    }

    /// `is_addressed` says that only the element's address is taken.
    pub(super) fn index(&mut self, base: &ast::Expr, index: &ast::Expr, is_addressed: bool, span: Span) -> Expr {
        let (mut base, mut index) = (self.expr(base), self.expr(index));
        if base.ty.is_integer() && (index.ty.is_pointer() || index.ty.is_array()) {
            std::mem::swap(&mut base, &mut index);
        }
        if base.is_error() || index.is_error() {
            return Expr::error(span);
        } else if !base.ty.is_vector() && !base.ty.is_array() && !base.ty.is_pointer() {
            let error = Diagnostic::error(span, format!("'{}' is not an array, pointer or vector", self.show(base.ty)));
            let is_allocation = base.ty.kind == self.builtin_type("rs_allocation").kind;
            return self.reject(if is_allocation {
                error.help("read a cell with 'rsGetElementAt_TYPE(allocation, x)'")
            } else {
                error
            });
        } else if !index.ty.is_integer() {
            return self.invalid(index.span, format!("a subscript must be an integer, not '{}'", self.show(index.ty)));
        }
        let index = self.decay(index);
        let constant = self.program.fold_integer(&index).ok();
        if let Kind::Vector(scalar, count) = base.ty.kind {
            let kind = match constant {
                Some(lane) if (0..count.into()).contains(&lane) => ExprKind::Swizzle(Box::new(base), vec![lane as u8]),
                _ => {
                    self.check_bounds(constant, count.into(), base.ty, index.span);
                    ExprKind::Lane(Box::new(base), Box::new(self.convert(index, Ty::INT)))
                }
            };
            return Expr::new(kind, scalar.into(), span);
        }
        // The element just past the end has an address, and an array of one or none may end a struct that goes on.
        if let Some((_, Length::Known(length @ 2..))) = self.program.types.array(base.ty) {
            self.check_bounds(constant, i128::from(length) + i128::from(is_addressed), base.ty, index.span);
        }
        let pointer = self.decay(base);
        let pointer = self.offset(BinaryOp::Add, pointer, index, span);
        self.dereference(pointer, span)
    }

    fn check_bounds(&mut self, index: Option<i128>, limit: i128, ty: Ty, span: Span) {
        if let Some(index) = index.filter(|index| !(0..limit).contains(index)) {
            self.warn(
                Warning::ArrayBounds,
                span,
                format!("index {index} is outside the bounds of '{}'", self.show(ty.unqualified())),
            );
        }
    }

    pub(super) fn dereference(&mut self, pointer: Expr, span: Span) -> Expr {
        let pointer = self.rvalue(pointer);
        match self.program.types.pointee(pointer.ty) {
            Some(ty) => Expr::new(ExprKind::Deref(Box::new(pointer)), ty, span),
            None if pointer.is_error() => pointer,
            None => self.invalid(span, format!("'*' needs a pointer, not '{}'", self.show(pointer.ty))),
        }
    }

    pub(super) fn address_of(&mut self, place: Expr, span: Span) -> Expr {
        match place.kind {
            _ if place.is_error() => place,
            ExprKind::BitField(..) => self.invalid(span, "cannot take the address of a bit-field"),
            ExprKind::Swizzle(..) | ExprKind::Lane(..) => {
                self.invalid(span, "cannot take the address of a vector's lane")
            }
            _ if !place.is_lvalue() && !place.ty.is_function() => {
                self.invalid(span, format!("cannot take the address of an rvalue of type '{}'", self.show(place.ty)))
            }
            _ => {
                self.note_address_taken(&place);
                let ty = self.program.types.pointer_to(place.ty);
                Expr::new(ExprKind::AddressOf(Box::new(place)), ty, span)
            }
        }
    }

    pub(super) fn note_address_taken(&mut self, place: &Expr) {
        let variable = place.containers().last().unwrap_or(place);
        if let ExprKind::Local(id) = variable.kind {
            self.program.locals[id].is_addressed = true;
        }
        // A variable that is not const may be written through any pointer to it, given a cast.
        if !variable.ty.is_const {
            self.note_change(variable);
        }
    }

    fn note_change(&mut self, variable: &Expr) {
        match variable.kind {
            ExprKind::Local(id) | ExprKind::Literal(id, _) => self.program.locals[id].may_change = true,
            ExprKind::Global(id) => self.program.globals[id].may_change = true,
            _ => {}
        }
    }

    /// Whether `place` may be stored to. `reads` says that the new value depends on the old.
    pub(super) fn check_store(&mut self, place: &Expr, reads: bool) -> bool {
        if place.is_error() {
            return false;
        }
        let variable = place.containers().last().unwrap_or(place);
        if let Some(problem) = self.store_problem(place) {
            let declared = match variable.kind {
                ExprKind::Local(id) => Some(self.program.locals[id].span),
                ExprKind::Global(id) => Some(self.program.globals[id].span),
                _ => None,
            };
            let error = Diagnostic::error(place.span, problem);
            self.report(match declared.filter(|_| variable.ty.is_const) {
                Some(span) => error.note_at(span, "it is declared const here"),
                None => error,
            });
            return false;
        }
        if place.containers().any(|whole| whole.ty.is_vector() && whole.ty.is_const) {
            let warning = Diagnostic::warning(Warning::ConstLane, place.span, "writing to a lane of a const vector");
            self.report(
                warning.note("Android's compiler let this pass, so the lane does change").help("remove the 'const'"),
            );
        }
        self.note_change(variable);
        if let ExprKind::Global(id) = variable.kind {
            // Cells that store to elements of their own choosing may well keep out of each other's way.
            let scatters =
                place.containers().filter_map(Expr::subscript).any(|(_, index)| self.program.fold(index).is_err());
            if reads || !scatters {
                self.body.uses.shared_writes.push((id, place.span));
            }
        }
        true
    }

    fn store_problem(&self, place: &Expr) -> Option<String> {
        let repeats_a_lane = |part: &Expr| match &part.kind {
            ExprKind::Swizzle(_, lanes) => (1..lanes.len()).any(|at| lanes[..at].contains(&lanes[at])),
            _ => false,
        };
        let shown = || self.show(place.ty);
        Some(match self.program.types.layout(place.ty) {
            _ if !place.is_lvalue() => "expression is not assignable".to_owned(),
            _ if place.ty.is_array() => format!("array type '{}' is not assignable", shown()),
            _ if place.containers().any(repeats_a_lane) => "a swizzle that repeats a lane is not assignable".to_owned(),
            None => format!("incomplete type '{}' is not assignable", shown()),
            Some(_) if place.ty.is_const => format!("cannot assign to an object of const type '{}'", shown()),
            Some(layout) if layout.holds_const => format!("cannot assign to '{}', which has a const member", shown()),
            Some(_) => return None,
        })
    }
}
