package com.example.photo;

import android.app.Activity;
import android.content.Intent;
import android.graphics.Bitmap;
import android.graphics.BitmapFactory;
import android.net.Uri;
import android.os.Build;
import android.os.Bundle;
import android.system.Os;
import android.system.OsConstants;
import android.util.Log;
import android.widget.Button;
import android.widget.ImageView;
import android.widget.LinearLayout;
import android.widget.ScrollView;
import android.widget.TextView;
import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;

/** Filters a photo that the user picks, and checks rsc on this phone. */
public final class PhotoActivity extends Activity {
    private static final int PICK_PHOTO = 1;
    /** Android refuses to draw a very large bitmap. */
    private static final int LONGEST_SIDE = 4096;

    private final Executor worker = Executors.newSingleThreadExecutor();
    private TextView report;
    private ImageView picture;

    @Override
    protected void onCreate(Bundle state) {
        super.onCreate(state);
        LinearLayout column = new LinearLayout(this);
        column.setOrientation(LinearLayout.VERTICAL);
        Intent pick = new Intent(Intent.ACTION_GET_CONTENT).setType("image/*");
        addButton(column, "Pick a photo", () -> startActivityForResult(pick, PICK_PHOTO));
        addButton(column, "Check this phone", () -> worker.execute(this::checkPhone));
        addButton(column, "Share the report", this::shareReport);
        report = new TextView(this);
        column.addView(report);
        picture = new ImageView(this);
        picture.setAdjustViewBounds(true);
        column.addView(picture);

        ScrollView page = new ScrollView(this);
        page.setFitsSystemWindows(true);
        page.addView(column);
        setContentView(page);
    }

    @Override
    protected void onActivityResult(int request, int result, Intent data) {
        if (request == PICK_PHOTO && result == RESULT_OK) {
            worker.execute(() -> filter(data.getData()));
        }
    }

    private void addButton(LinearLayout column, String label, Runnable action) {
        Button button = new Button(this);
        button.setText(label);
        button.setOnClickListener(view -> action.run());
        column.addView(button);
    }

    private void filter(Uri photo) {
        try {
            Bitmap filtered = Filter.apply(this, read(photo));
            runOnUiThread(() -> picture.setImageBitmap(filtered));
        } catch (IOException | RuntimeException failure) {
            print(Log.getStackTraceString(failure));
        }
    }

    private Bitmap read(Uri photo) throws IOException {
        BitmapFactory.Options options = new BitmapFactory.Options();
        options.inJustDecodeBounds = true;
        decode(photo, options);
        options.inJustDecodeBounds = false;
        options.inSampleSize = Integer.highestOneBit(2 * Math.max(options.outWidth, options.outHeight) / LONGEST_SIDE);
        Bitmap bitmap = decode(photo, options);
        if (bitmap == null) {
            throw new IOException(photo + " is no image that this phone can read");
        }
        return bitmap.copy(Bitmap.Config.ARGB_8888, false);
    }

    private Bitmap decode(Uri photo, BitmapFactory.Options options) throws IOException {
        try (InputStream bytes = getContentResolver().openInputStream(photo)) {
            return BitmapFactory.decodeStream(bytes, null, options);
        }
    }

    private void checkPhone() {
        print(Build.MANUFACTURER + " " + Build.MODEL + " (" + Build.HARDWARE + "), API " + Build.VERSION.SDK_INT + ", "
            + Build.SUPPORTED_ABIS[0] + ", pages of " + Os.sysconf(OsConstants._SC_PAGESIZE) + " bytes");
        print(Build.FINGERPRINT);
        PhoneCheck.run(this, this::print);
    }

    private void shareReport() {
        Intent send = new Intent(Intent.ACTION_SEND).setType("text/plain");
        startActivity(Intent.createChooser(send.putExtra(Intent.EXTRA_TEXT, report.getText().toString()), null));
    }

    /** To logcat too, where it outlives a crash. */
    private void print(String text) {
        Log.i("RenderScript", text);
        runOnUiThread(() -> report.append(text + "\n"));
    }
}
