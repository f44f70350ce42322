package androidx.renderscript;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The members of a struct, end to end. Those whose name starts with {@code #} are padding, and are not listed. */
final class Members {
    private final List<Member> visible = new ArrayList<>();
    private int size;

    static final class Member {
        final Element element;
        final String name;
        final int count;
        final int offset;

        private Member(Element element, String name, int count, int offset) {
            this.element = element;
            this.name = name;
            this.count = count;
            this.offset = offset;
        }

        int size() {
            return element.getBytesSize() * count;
        }

        private List<Object> facts() {
            return Arrays.asList(element, name, count, offset);
        }

        @Override
        public boolean equals(Object other) {
            return other instanceof Member && facts().equals(((Member) other).facts());
        }

        @Override
        public int hashCode() {
            return facts().hashCode();
        }
    }

    void add(Element element, String name, int count) {
        long end = size + (long) element.getBytesSize() * count;
        if (end > Integer.MAX_VALUE) {
            throw new RSIllegalArgumentException("With " + name + " the element would take " + end + " bytes");
        }
        if (!name.startsWith("#")) {
            visible.add(new Member(element, name, count, size));
        }
        size = (int) end;
    }

    List<Member> list() {
        return new ArrayList<>(visible);
    }

    int size() {
        return size;
    }

    /** A new native struct, for the caller to release. */
    static Handle describe(RenderScript rs, List<Member> members, int size) {
        Handle[] elements = members.stream().map(member -> member.element.describe()).toArray(Handle[]::new);
        Object[] names = members.stream().map(member -> member.name).toArray();
        int[] counts = members.stream().mapToInt(member -> member.count).toArray();
        int[] offsets = members.stream().mapToInt(member -> member.offset).toArray();
        try {
            return rs.own(() -> Native.createStruct(size, elements, names, counts, offsets));
        } finally {
            Arrays.stream(elements).forEach(Handle::release);
        }
    }
}
